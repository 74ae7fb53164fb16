//! Small random networks that use every construct, faults included.

use fastrand::Rng;

pub struct Generator {
    rng: Rng,
    /// The names in scope, each with its type.
    scope: Vec<(String, &'static str)>,
    names: usize,
    /// Whether steps write only their own variables.
    is_local: bool,
}

const TYPES: [&str; 3] = ["Node", "Peer", "Tag"];

impl Generator {
    pub fn new(seed: u64, is_local: bool) -> Self {
        Self { rng: Rng::with_seed(seed), scope: Vec::new(), names: 0, is_local }
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())].clone()
    }

    fn bind(&mut self, ty: &'static str) -> String {
        self.names += 1;
        self.scope.push((format!("x{}", self.names), ty));
        format!("x{}", self.names)
    }

    fn within<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.len();
        let result = work(self);
        self.scope.truncate(outer);
        result
    }

    fn value(&mut self, ty: &str) -> Option<String> {
        let each = self.scope.iter().flat_map(|(name, own)| {
            let field = [("Node", "home"), ("Tag", "tag")].into_iter().find(|field| *own == "Peer" && field.0 == ty);
            (*own == ty).then(|| name.clone()).into_iter().chain(field.map(|(_, field)| format!("{name}.{field}")))
        });
        let options: Vec<String> = each.chain((ty == "Tag").then(|| "turn".to_owned())).collect();
        (!options.is_empty()).then(|| self.pick(&options))
    }

    fn atom(&mut self) -> Option<String> {
        let number = self.rng.u8(0..3);
        Some(match self.rng.u8(0..10) {
            0 | 1 => format!("edge({}, {})", self.value("Node")?, self.value("Node")?),
            2 => format!("owns({}, {})", self.value("Peer")?, self.value("Node")?),
            3 => {
                let ty = self.pick(&TYPES);
                format!("{} == {}", self.value(ty)?, self.value(ty)?)
            }
            4 | 5 => format!("{}.count {} {number}", self.value("Peer")?, self.pick(&["==", "<", ">="])),
            6 => format!("seen[{}]", self.value("Tag")?),
            7 => format!("busy({})", self.value("Node")?),
            8 => format!("({}.count + {number}) % 3 > {}.count", self.value("Peer")?, self.value("Peer")?),
            _ if self.rng.u8(0..4) > 0 => return None,
            _ if self.rng.bool() => format!("{} == {number}", self.value("Tag")?),
            _ => format!("2 / {}.count == 1", self.value("Peer")?),
        })
    }

    pub fn formula(&mut self, depth: u32) -> String {
        match if depth == 0 { 0 } else { self.rng.u8(0..6) } {
            0 | 1 => std::iter::repeat_with(|| self.atom()).flatten().next().unwrap(),
            2 => format!("!({})", self.formula(depth - 1)),
            3 | 4 => format!(
                "({} {} {})",
                self.formula(depth - 1),
                self.pick(&["&&", "||", "==>", "<==>"]),
                self.formula(depth - 1)
            ),
            _ => self.within(|this| {
                let (word, ty) = (this.pick(&["forall", "exists"]), this.pick(&TYPES));
                format!("({word} {}: {ty} :: {})", this.bind(ty), this.formula(depth - 1))
            }),
        }
    }

    /// Conditions on a peer `p`.
    pub fn about_peer<const N: usize>(&mut self) -> [String; N] {
        self.within(|this| {
            this.scope.push(("p".into(), "Peer"));
            std::array::from_fn(|_| format!("(p.count == {} || {})", this.rng.u8(0..3), this.formula(1)))
        })
    }

    pub fn invariant(&mut self) -> String {
        self.within(|this| {
            let (a, b) = (this.bind("Peer"), this.bind("Peer"));
            let (first, second) = (this.formula(1), this.formula(2));
            format!("forall {a}: Peer, {b}: Peer :: {a} == {b} || {a}.count < 2 || {first} || {second}")
        })
    }

    fn simple(&mut self, is_step: bool) -> Option<String> {
        let (peer, sign) = (
            if is_step && self.is_local { Some("self".into()) } else { self.value("Peer") },
            self.pick(&["+=", "+=", "-="]),
        );
        let kinds = if !is_step {
            13
        } else if self.is_local {
            5
        } else {
            10
        };
        Some(match self.rng.u8(0..kinds) {
            0 | 1 => format!("{0}.count = ({0}.count + 1) % 3;", peer?),
            2 => format!("{0}.count = if {1} {{ 0 }} else {{ {0}.count + 1 }};", peer.clone()?, format_args!("{}.count > 1 && {}", peer?, self.pick(&["true", "true", "true", "seen[turn]"]))),
            3 => format!("{}.home = {};", peer?, if self.rng.bool() { "any".into() } else { self.value("Node")? }),
            4 => format!("assume {};", self.formula(1)),
            5 => format!("edge {sign} ({}, {});", self.value("Node")?, self.value("Node")?),
            6 => format!("owns {sign} ({}, {});", peer?, self.value("Node")?),
            7 => format!("turn = {};", if self.rng.bool() { "any".into() } else { self.value("Tag")? }),
            8 => format!("seen[{}] = {};", self.value("Tag")?, self.formula(1)),
            9 => self.within(|this| {
                let (a, b, first, second) = (this.bind("Node"), this.bind("Node"), this.formula(1), this.formula(1));
                format!("forall {a}: Node, {b}: Node {{ edge {sign} ({a}, {b}) if {first}; edge -= ({b}, {a}) if {second}; }}")
            }),
            10 => format!("let {} = new Node;", self.bind("Node")),
            11 => {
                let arguments = format!("{}, {}", self.value("Node")?, self.value("Tag")?);
                format!("let {} = new Peer({arguments});", self.bind("Peer"))
            }
            _ => format!("delete {};", if self.rng.u8(0..4) > 0 { peer? } else { self.value("Node")? }),
        })
    }

    fn statement(&mut self, is_step: bool, depth: u32) -> String {
        let block = |this: &mut Self| this.within(|this| this.statements(is_step, depth - 1));
        match if depth == 0 { 9 } else { self.rng.u8(0..9) } {
            0 => format!("if {} {{ {} }} else {{ {} }}", self.formula(1), block(self), block(self)),
            1 => format!("choose {{ {} }} or {{ {} }}", block(self), block(self)),
            2 => format!("atomic {{ {} }}", block(self)),
            _ => std::iter::repeat_with(|| self.simple(is_step)).flatten().next().unwrap(),
        }
    }

    fn statements(&mut self, is_step: bool, depth: u32) -> String {
        (0..self.rng.u8(1..3)).map(|_| self.statement(is_step, depth)).collect::<Vec<_>>().join(" ")
    }

    fn guard(&mut self) -> String {
        if self.rng.bool() { format!("when {}", self.formula(2)) } else { String::new() }
    }

    fn mutation(&mut self, name: u8) -> String {
        let parameter = |this: &mut Self| {
            let ty = this.pick(&TYPES);
            format!("{}: {ty}", this.bind(ty))
        };
        let (parameters, guard) = ((0..self.rng.u8(1..3)).map(|_| parameter(self)).collect::<Vec<_>>(), self.guard());
        let stage = |this: &mut Self| match this.rng.u8(0..5) {
            0 => {
                format!("unordered {{ {} }}", [(); 2].map(|()| this.within(|this| this.statement(false, 0))).join(" "))
            }
            _ => this.statement(false, 1),
        };
        let body: Vec<String> = (0..self.rng.u8(1..3)).map(|_| stage(self)).collect();
        format!("mutation m{name}({}) {guard} {{ {} }}\n", parameters.join(", "), body.join(" "))
    }

    /// A network named `N`.
    pub fn network(&mut self) -> String {
        let steps: String = self.within(|this| {
            this.scope.push(("self".into(), "Peer"));
            let step = |name| {
                format!("step s{name} {} {{ {} }}\n", this.guard(), this.within(|this| this.statements(true, 1)))
            };
            (0..2).map(step).collect()
        });
        let mutations: String = (0..self.rng.u8(0..3)).map(|name| self.within(|this| this.mutation(name))).collect();
        let (other, third) = (self.pick(&["a", "new Node"]), self.pick(&["", "", "new Peer(b, 2);"]));
        format!(
            "type Tag = 0..=2;
            network N {{
              sort Node;
              relation edge(Node, Node), owns(Peer, Node);
              var turn: Tag = 0;
              var seen: [bool; 3] = [false; 3];
              fn busy(n: Node) -> bool = exists p: Peer :: p.home == n && p.count > 0;
              process Peer(first: Node, tag: Tag) {{
                var home: Node = first;
                var count: 0..=2 = 0;
                {steps} step tick when count < 2 {{ count = count + 1; }}
              }}
              init {{ let a = new Node; let b = {other}; new Peer(a, 0); new Peer(b, 1); {third} }}
              {mutations}
            }}"
        )
    }
}
