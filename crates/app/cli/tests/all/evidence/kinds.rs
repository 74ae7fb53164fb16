//! One small check for each kind of evidence.

use std::path::Path;

use twinproof::Request;

pub struct Kind {
    /// A JSON pointer to what makes the evidence one of this kind.
    pub path: &'static str,
    /// It has one check, and a `@`. A NuSMV model or a circuit has its property after `--`.
    model: &'static str,
    /// What the `@` stands for, and what turns the verdict.
    change: [&'static str; 2],
    /// A pointer into the evidence, and JSON that makes it wrong there.
    pub spoil: (&'static str, &'static str),
}

impl Kind {
    pub fn is_level(&self) -> bool {
        self.path.ends_with("level")
    }

    /// Writes the model into a folder, as it was with 0 and as it is changed with 1.
    pub fn write(&self, version: usize, folder: &Path) -> Request {
        let text = self.model.replace('@', self.change[version]);
        let property = text.split_once("-- ").map(|(_, property)| property.to_owned());
        let path = folder.join(match property {
            Some(_) if text.starts_with("1 sort") => "m.btor2",
            Some(_) => "m.smv",
            None => "m.twin",
        });
        std::fs::write(&path, text).unwrap();
        Request { property, ..Request::files([path]) }
    }
}

macro_rules! on_workflow {
    ($check:literal) => {
        concat!(
            "workflow W { agents A; sort P; relation may_see(A, P), seen(A, P); oracle o(p: P) declassified when
                may_see(observer, p); forall x: A, p: P may { may_see += (x, p); } repeat { forall x: A, p: P { seen
                += (x, p) if o(p) && @; } } }",
            $check
        )
    };
}

macro_rules! on_network {
    ($check:literal) => {
        concat!("network N { sort S; relation r(S); mutation add { @ } mutation drop(s: S) { delete s; } }", $check)
    };
}

macro_rules! on_bits {
    ($check:literal) => {
        concat!(
            "system Free { var bit: bool = false; loop { bit = any; observe; } } system P { var bit: bool =
                false; loop { bit = @; observe; } }",
            $check
        )
    };
}

macro_rules! on_circuit {
    () => {
        "1 sort bitvec 1\n2 input 1 key\n3 state 1 open\n4 zero 1\n5 init 1 3 4\n6 next 1 3 @\n7 and 1 2 3 out
        ; -- noninterference(M, secret: key, visible: out)"
    };
}

pub const KINDS: &[Kind] = &[
    Kind {
        path: "/attack/run",
        model: "system T = traces(h l | @);
            check c: removal(T, visible: {l}, confidential: {h}, corrections: none);",
        change: ["h", "l"],
        spoil: ("/attack/run/steps/1/event", r#""h""#),
    },
    Kind {
        path: "/attack/change/delete",
        model: "system T = traces(h l | @);
            check c: deletion(T, visible: {l}, confidential: {h}, corrections: none, at: last);",
        change: ["h", "l"],
        spoil: ("/attack/change/delete/after", "1"),
    },
    Kind {
        path: "/attack/change/insert/admitted_by",
        model: "system T = traces(l | h @);
            check c: insertion(T, visible: {l}, confidential: {h}, corrections: none, at: last, admissible: {l,
            h});",
        change: ["h", "l"],
        spoil: ("/attack/change/insert/admitted_by/steps", "[]"),
    },
    Kind {
        path: "/attack",
        model: "system T = traces(a b | b);
            check c: included(T, traces(b | a @));",
        change: ["a", "b"],
        spoil: ("/attack/run/steps", "[]"),
    },
    Kind {
        path: "/antichain",
        model: "system T = traces(h l | @);
            check c: removal(T, visible: {l}, confidential: {h}, corrections: none);",
        change: ["l", "h"],
        spoil: ("/antichain/states/0", "[]"),
    },
    Kind {
        path: "/antichain/guarded",
        model: "system T = traces(l | h @);
            check c: insertion(T, visible: {l}, confidential: {h}, corrections: none, at: last, admissible: {l,
            h});",
        change: ["l", "h"],
        spoil: ("/antichain/guarded", "null"),
    },
    Kind {
        path: "/antichain/claims/0",
        model: "automaton R { init p; final e, f; p -> q on a; p -> r on a; q -> e on b; r -> f on @; }
            check c: included(traces(a (b | c)), R);",
        change: ["c", "b"],
        spoil: ("/antichain/claims", "[]"),
    },
    Kind {
        path: "/antichain/unfolded",
        model: "system T { event a, b; var s: bool = false; loop { s = any; if s { emit a; } else { emit @; } } }
            check c: opacity(T, secret: s, observable: {a, b}, delay: 1);",
        change: ["a", "b"],
        spoil: ("/antichain/unfolded", "[]"),
    },
    Kind {
        path: "/leak",
        model: "system T { event a, b; var s: bool = false; loop { s = any; if s { emit a; } else { emit @; } } }
            check c: opacity(T, secret: s, observable: {a, b}, delay: 1);",
        change: ["b", "a"],
        spoil: ("/leak/moment", "0"),
    },
    Kind {
        path: "/complete_attack",
        model: "system T = traces(h l | l n^omega | @);
            check c: removal(T, visible: {l}, confidential: {h}, corrections: anywhere, termination: sensitive);",
        change: ["l l", "l"],
        spoil: ("/complete_attack/loops_to", "0"),
    },
    Kind {
        path: "/complete_attack/loops_to",
        model: "system T = traces(l | h l n^omega | @);
            check c: removal(T, visible: {l}, confidential: {h}, corrections: anywhere, termination: sensitive);",
        change: ["l n", "l n^omega"],
        spoil: ("/complete_attack/loops_to", "null"),
    },
    Kind {
        path: "/complete_antichain",
        model: "automaton T { init s; final e; s -> p on h; s -> q on l; p -> r on l; r -> r on n; q -> @ on n; }
            check c: removal(T, visible: {l}, confidential: {h}, corrections: anywhere, termination: sensitive);",
        change: ["q", "e"],
        spoil: ("/complete_antichain/inclusion/unfolded", "[]"),
    },
    Kind {
        path: "/abstraction/cover",
        model: "system P { event parity(int); var key: int; var round: int = 0; loop { round = round + 1; emit
            parity((key + round) % 2); } }
            check c: opacity(P, secret: @, observable: {parity});",
        change: ["key <= 100", "key % 2 == 0"],
        spoil: ("/abstraction/cover/proofs", "[]"),
    },
    Kind {
        path: "/abstraction/attack/exclusion/exhaustive",
        model: "system P { event parity(int); var key: int; var round: int = 0; loop { round = round + 1; emit
            parity((key + round) % 2); } }
            check c: opacity(P, secret: @, observable: {parity});",
        change: ["key % 2 == 0", "key <= 100"],
        spoil: ("/abstraction/attack/events", "0"),
    },
    Kind {
        path: "/abstraction/attack/exclusion/estimates",
        model: "system Q { event hidden, served; var n: int = 0; var h: int = 0; loop { choose { n = n + 1; h = h +
            1; emit hidden; } or { assume n > 0; n = n - 1; emit served; } } }
            check c: opacity(Q, secret: h > 1, observable: {@});",
        change: ["served", ""],
        spoil: ("/abstraction/attack/events", "1"),
    },
    Kind {
        path: "/abstraction/level",
        model: "system P { event tick; var n: int = 0; loop { n = n + 1; emit tick; } }
            check c: opacity(P, secret: n @, observable: {tick});",
        change: ["> 1000000", "!= 0"],
        spoil: ("/abstraction/level/predicates", r#""(p)""#),
    },
    Kind {
        path: "/first_order/content/invariant",
        model: on_workflow!("check c: noninterference(W, agents: stubborn);"),
        change: ["may_see(x, p)", "true"],
        spoil: ("/first_order/content/invariant/locations/1", "[]"),
    },
    Kind {
        path: "/first_order/content/leak",
        model: on_workflow!("check c: noninterference(W, agents: stubborn);"),
        change: ["true", "may_see(x, p)"],
        spoil: ("/first_order/content/leak/runs/1/steps", "[]"),
    },
    Kind {
        path: "/first_order/content/run",
        model: on_workflow!("check c: invariant(W, condition: forall x: A, p: P :: seen(x, p) ==> may_see(x, p));"),
        change: ["true", "may_see(x, p)"],
        spoil: ("/first_order/content/run/steps", "[]"),
    },
    Kind {
        path: "/network/counterexample",
        model: on_network!("check c: invariant(N, condition: forall s: S :: r(s));"),
        change: ["let s = new S; r += (s);", "atomic { let s = new S; r += (s); }"],
        spoil: ("/network/counterexample/run/steps", "[]"),
    },
    Kind {
        path: "/network/invariant",
        model: on_network!("check c: invariant(N, condition: forall s: S :: r(s));"),
        change: ["atomic { let s = new S; r += (s); }", "let s = new S; r += (s);"],
        spoil: ("/network/invariant/locations/1", "[]"),
    },
    Kind {
        path: "/network/exhausted",
        model: on_network!("check c: invariant(N, up_to: {S: 2}, condition: forall s: S :: r(s));"),
        change: ["atomic { let s = new S; r += (s); }", "let s = new S; r += (s);"],
        spoil: ("/network/exhausted/sizes", "[1]"),
    },
    Kind {
        path: "/network/counterexample/culprits/0",
        model: "network N { process P { var on: bool = false; step flip { on = @; } } mutation add { new P; } }
            check c: each_topology(N, up_to: {P: 2}, formula: forall p: P :: always !p.on);",
        change: ["!on", "false"],
        spoil: ("/network/counterexample/culprits/0/loops_to", "null"),
    },
    Kind {
        path: "/network/exhausted",
        model: "network N { process P { var on: bool = false; step flip { on = @; } } mutation add { new P; } }
            check c: each_topology(N, up_to: {P: 2}, formula: forall p: P :: always (p.on ==> always p.on));",
        change: ["true", "!on"],
        spoil: ("/network/exhausted/sizes", "[1]"),
    },
    Kind {
        path: "/runs/loops_to",
        model: on_bits!("check c: forall a in Free :: exists b in P :: eventually always a.bit == b.bit;"),
        change: ["!bit", "any"],
        spoil: ("/runs/positions", "[]"),
    },
    Kind {
        path: "/runs/positions",
        model: "system P { var n: 0..=2 = 0; observe; n = @; observe; }
            check c: forall a in P :: always a.n < 2;",
        change: ["2", "1"],
        spoil: ("/runs/positions/1/0/values/0", "1"),
    },
    Kind {
        path: "/runs/rest",
        model: on_bits!(
            "check c: exists a in Free :: forall b in Free :: exists c in P :: always (c.bit == b.bit && a.bit);"
        ),
        change: ["any", "!bit"],
        spoil: ("/runs/rest", "null"),
    },
    Kind {
        path: "/absence/proof/confinement/peels/0",
        model: on_bits!("check c: forall a in P :: always eventually a.bit;"),
        change: ["!bit", "any"],
        spoil: ("/absence/proof/confinement/peels", "[]"),
    },
    Kind {
        path: "/absence/proof/duel/subsets/0",
        model: on_bits!("check c: forall a in Free :: exists b in P :: always (b.bit <==> next a.bit);"),
        change: ["any", "!bit"],
        spoil: ("/absence/proof/duel/subsets", "[]"),
    },
    Kind {
        path: "/absence/proof/duel",
        model: on_bits!("check c: exists a in Free :: forall b in P :: eventually a.bit == b.bit;"),
        change: ["any", "false"],
        spoil: ("/absence/proof/duel", "null"),
    },
    Kind {
        path: "/absence/proof/complements/0",
        model: on_bits!(
            "check c: forall a in Free :: exists b in P :: forall c in Free :: always (c.bit ==> a.bit || b.bit);"
        ),
        change: ["any", "!bit"],
        spoil: ("/absence/proof/complements/0", "[]"),
    },
    Kind {
        path: "/absence/systems/0/listed",
        model: "system P { var n: 0..=2 = 0; observe; n = @; observe; }
            check c: forall a in P :: always a.n < 2;",
        change: ["1", "2"],
        spoil: ("/absence/proof/numbers/0", "[]"),
    },
    Kind {
        path: "/absence/systems/0/machine/fate/run",
        model: "MODULE main VAR on: boolean; n: 0..2; ASSIGN init(n) := 0; next(n) := on ? (n + 1) mod 3 : n;
            FAIRNESS @
            -- forall a in M :: exists b in M :: always eventually (a.n == 2 && b.n == a.n)",
        change: ["on", "TRUE"],
        spoil: ("/absence/systems/0/machine/fate/run/goals/0", "[]"),
    },
    Kind {
        path: "/absence/systems/0/machine/fate/no_run",
        model: "MODULE main VAR on: boolean; n: 0..2; ASSIGN init(n) := 0; next(n) := on ? (n + 1) mod 3 : n;
            FAIRNESS @
            -- forall a in M :: always a.n == 0",
        change: ["n > 2", "on"],
        spoil: ("/absence/systems/0/machine/fate/no_run/peels", "[]"),
    },
    Kind {
        path: "/programs/refutation",
        model: "system P { var x: int; observe; }
            check c: forall a in P :: always @;",
        change: ["a.x != 7", "2 * a.x != 7"],
        spoil: ("/programs/refutation/runs/0/states/0/0", "8"),
    },
    Kind {
        path: "/programs/refutation/exclusion",
        model: "system P { var x: int; observe; } system Q { var x: int; x = @; observe; }
            check c: forall a in P :: exists b in Q :: always a.x == b.x;",
        change: ["2 * x", "x + 1"],
        spoil: ("/programs/refutation/exclusion", "null"),
    },
    Kind {
        path: "/programs/certificate/proof/bounded",
        model: "system P { var x: int; observe; } system Q { var x: int; x = @; observe; }
            check c: forall a in P :: exists b in Q :: always a.x == b.x;",
        change: ["x + 1", "2 * x"],
        spoil: ("/programs/certificate/proof/bounded/strategies", "[]"),
    },
    Kind {
        path: "/programs/certificate/proof/inductive",
        model: "system P { var x: int = 0; loop { observe; x = x + 2; } } system Q { var x: int = 0; loop { observe;
            let d: int = any; assume d > @; x = x + d; } }
            check c: forall a in P :: exists b in Q :: always a.x == b.x;",
        change: ["0", "2"],
        spoil: ("/programs/certificate/proof/inductive/1/claims", r#""(true 0)""#),
    },
    Kind {
        path: "/programs/certificate",
        model: "system P { var key: int; var x: int = 0; if @ > 3 { x = x + key; } }
            check c: constant_time(P, secret: {key});",
        change: ["x", "key"],
        spoil: ("/programs/certificate/proof", r#"{"inductive": []}"#),
    },
    Kind {
        path: "/code/witness/proof",
        model: "system P { var key: u8; var x: u8; if (x | key) - (x & key) - (x ^ @) > 3 { x = 0; } }
            check c: constant_time(P, secret: {key});",
        change: ["key", "1"],
        spoil: ("/code/witness/proof/method", r#""joins""#),
    },
    Kind {
        path: "/code/witness/leaks",
        model: "system P { var key: u8; var x: u8; if @ > 3 { x = x + key; } }
            check c: constant_time(P, secret: {key});",
        change: ["key", "x"],
        spoil: ("/code/witness/leaks/0/inputs/0/bytes", "[[9], [9]]"),
    },
    Kind {
        path: "/strategy/choices/0",
        model: "automaton A { init s; s -> t on a; t -> s on b; t -> s on c; } automaton B { init s; s -> t on a; s
            -> u on a; u -> s on b; t -> s on b; t -> s on @; }
            check c: simulation(A, B);",
        change: ["c", "a"],
        spoil: ("/strategy/choices", "[]"),
    },
    Kind {
        path: "/strategy/play",
        model: "automaton A { init s; s -> t on a; t -> s on b; t -> s on c; } automaton B { init s; s -> t on a; s
            -> u on a; u -> s on b; t -> s on b; t -> s on @; }
            check c: simulation(A, B);",
        change: ["a", "c"],
        spoil: ("/strategy/defends", "true"),
    },
    Kind {
        path: "/reachability/run",
        model: "automaton A { init s; s -> t on a; @ -> u on b; }
            check c: reachable(A, event: {b});",
        change: ["t", "u"],
        spoil: ("/reachability/run/steps", "[]"),
    },
    Kind {
        path: "/reachability",
        model: "automaton A { init s; s -> t on a; @ -> u on b; }
            check c: reachable(A, event: {b});",
        change: ["u", "t"],
        spoil: ("/reachability", r#"{"run": {"start": "s", "steps": []}}"#),
    },
    Kind {
        path: "/strategy/classes/0/0/0/at",
        model: "system P { event up, down; var n: 0..=3 = 0; var t: [bool; 2] = [false; 2];
            loop { let k: bool = any; t[1] = k; emit up; n = (n + 1) % 4; t[0] = k; emit @; } }
            check c: with a in P, b in P :: nu X :: a.n == b.n && [a.up] <b.up> X && [a.down] <b.down> <b.up> true;",
        change: ["up", "down; emit down"],
        spoil: ("/strategy/classes/0", "[]"),
    },
    Kind {
        path: "/antichain/states/0/0/0",
        model: "system P { event a, b; var s: bool = false; loop { s = any; if s { emit a; } else { emit @; } } }
            automaton A { init p; p -> q on a; q -> p on a; q -> p on b; p -> p on b; }
            system D = determinize(A);
            check c: opacity(P || D, secret: P.s, observable: {a, b});",
        change: ["a", "b"],
        spoil: ("/antichain/states/0/0", "[]"),
    },
    Kind {
        path: "/runs/positions/0/0/values/1",
        model:
            "MODULE main VAR on: boolean; n: 0..2; ASSIGN init(n) := 0; next(n) := on ? (n + 1) mod 3 : n; FAIRNESS @
            -- forall a in M :: exists b in M :: always eventually (a.n == 2 && b.n == a.n)",
        change: ["TRUE", "on"],
        spoil: ("/runs/positions/0/0/values/1", "1"),
    },
    Kind { path: "/circuit/runs", model: on_circuit!(), change: ["-3", "3"], spoil: ("/circuit/runs/0/cycles", "[]") },
    Kind {
        path: "/circuit/invariant",
        model: on_circuit!(),
        change: ["3", "-3"],
        spoil: ("/circuit/invariant/equalities", "[]"),
    },
];
