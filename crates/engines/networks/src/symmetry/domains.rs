//! Which values can be exchanged for each other without the network noticing.
//!
//! The members of a sort can, unless it is ordered: the language has no other way to single one out. So can the numbers
//! or variants that are only stored, compared for equality and used as indices, such as the identifiers of processes.
//! That is Wolper's data independence, and finds Ip and Dill's scalarsets without a declaration.

use rustc_hash::FxHashMap;
use twinproof_model::network::{Claim, Goal, Network, Role, Statement, indexed};
use twinproof_model::{BinaryOp, Expr, ExprKind, Function, Type, Value, VarId, evaluate};

/// Larger sets of data cost more to order than they are likely to save.
const MAX_DATA_VALUES: u64 = 64;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Domains {
    /// The values of each domain, rising. Any permutation of them is a symmetry.
    pub values: Vec<Vec<i64>>,
    /// For each variable, the domain of each of its indices, and last that of its entries.
    pub of_variable: Vec<Vec<Option<usize>>>,
}

impl Domains {
    pub fn of(claim: &Claim) -> Self {
        let network = &claim.network;
        let members =
            |sort| (0..=limits(network.sort_type(sort)).1).filter(|_| !network.sorts[sort].is_ordered).collect();
        let sorts = (0..network.sorts.len()).map(members);
        let (mut values, mut numbers) = (sorts.collect::<Vec<Vec<i64>>>(), FxHashMap::default());
        let mut flows = Flows::new(network);
        let has_data = matches!(&claim.goal, Goal::Invariant(_));
        if let Goal::Invariant(condition) = &claim.goal {
            flows.follow(condition);
        }
        let mut of_variable = Vec::new();
        for (id, variable) in network.variables.iter().enumerate() {
            let places = flows.places[id].clone();
            let domain = |(place, class): (usize, &Class)| {
                let ty = if place + 1 == places.len() { Some(&variable.entry) } else { variable.columns.get(place) };
                let root = flows.root(*class);
                let data = || {
                    let free = flows.classes[root].free_values().filter(|_| has_data)?;
                    Some(*numbers.entry(root).or_insert_with(|| {
                        values.push(free);
                        values.len() - 1
                    }))
                };
                (variable.role != Role::Local).then(|| ty.and_then(|ty| network.sort_of(ty)).or_else(data)).flatten()
            };
            of_variable.push(places.iter().enumerate().map(domain).collect());
        }
        let mut domains = Self { values, of_variable };
        domains.retain(|_, values| values.len() > 1);
        domains
    }

    /// Empties the other domains.
    pub fn retain(&mut self, mut keep: impl FnMut(usize, &[i64]) -> bool) {
        for (domain, values) in self.values.iter_mut().enumerate() {
            if !keep(domain, values) {
                values.clear();
            }
        }
        let places = self.of_variable.iter_mut().flatten();
        places.for_each(|place| *place = place.filter(|domain| !self.values[*domain].is_empty()));
    }

    pub fn is_empty(&self) -> bool {
        self.values.iter().all(Vec::is_empty)
    }

    /// Whether no symmetry changes this value of a variable.
    pub fn fixes(&self, variable: VarId, scalars: &[i128]) -> bool {
        let (entry, indices) = self.of_variable[variable].split_last().expect("there is an entry");
        entry.is_none() && (indices.iter().all(Option::is_none) || scalars.iter().all(|it| *it == scalars[0]))
    }
}

/// The places between which values flow, as a set in a union-find forest.
type Class = usize;

/// The class of values that are computed with, and so cannot be exchanged.
const RIGID: Class = 0;

#[derive(Clone)]
struct Usage {
    parent: Class,
    /// The values that all its types have.
    low: i64,
    high: i64,
    /// The values that the model names.
    named: Vec<i64>,
}

impl Usage {
    fn free_values(&self) -> Option<Vec<i64>> {
        let is_small = self.high.abs_diff(self.low) < MAX_DATA_VALUES;
        is_small.then(|| (self.low..=self.high).filter(|value| !self.named.contains(value)).collect())
    }
}

struct Flows<'a> {
    network: &'a Network,
    classes: Vec<Usage>,
    /// For each variable, the class of each index, and last that of the entries.
    places: Vec<Vec<Class>>,
    bound: Vec<Class>,
    /// The classes of the parameters, and of the result.
    functions: FxHashMap<*const Function, (Vec<Class>, Class)>,
}

impl<'a> Flows<'a> {
    fn new(network: &'a Network) -> Self {
        let classes = vec![Usage { parent: RIGID, low: 1, high: 0, named: Vec::new() }];
        let mut flows =
            Self { network, classes, places: Vec::new(), bound: Vec::new(), functions: FxHashMap::default() };
        for id in 0..network.variables.len() {
            let (mut ty, mut places) = (&network.storage(id), Vec::new());
            while let Type::Array(element, length) = ty {
                places.push(flows.class(&Type::Range { low: 0, high: *length as i64 - 1 }));
                ty = element;
            }
            places.push(flows.class(ty));
            flows.places.push(places);
        }
        flows
    }

    /// Follows the values through all that can happen after the start.
    fn follow(&mut self, condition: &Expr) {
        let network = self.network;
        let guards = network.processes.iter().flat_map(|process| &process.steps).map(|step| &step.guard);
        let guards = guards.chain(network.mutations.iter().map(|mutation| &mutation.guard));
        guards.chain([condition]).for_each(|guard| _ = self.expr(guard));
        let mut changing = Vec::new();
        for statement in network.step_statements().chain(network.mutation_statements()) {
            statement.walk(&mut |inner| match inner {
                Statement::New { variable, .. } | Statement::Delete(variable) => {
                    changing.push(&network.variables[*variable].entry)
                }
                _ => self.statement(inner),
            });
        }
        for (id, variable) in network.variables.iter().enumerate() {
            if variable.role == Role::Held || variable.columns.iter().any(|column| changing.contains(&column)) {
                let ty = variable.entry.scalar();
                let blank = self.expr(&Expr::constant(ty.least_value(), ty.clone(), variable.span));
                self.join(blank, self.places[id][self.places[id].len() - 1]);
            }
        }
    }

    fn class(&mut self, ty: &Type) -> Class {
        // A cell holds a word without its sign.
        if matches!(ty, Type::Bool | Type::Array(..) | Type::Word { signed: true, .. }) {
            return RIGID;
        }
        let (low, high) = limits(ty);
        self.classes.push(Usage { parent: self.classes.len(), low, high, named: Vec::new() });
        self.classes.len() - 1
    }

    fn constant(&mut self, value: i64) -> Class {
        let class = self.class(&Type::Int);
        self.classes[class].named.push(value);
        class
    }

    fn root(&mut self, mut class: Class) -> Class {
        while self.classes[class].parent != class {
            let grandparent = self.classes[self.classes[class].parent].parent;
            (self.classes[class].parent, class) = (grandparent, grandparent);
        }
        class
    }

    fn join(&mut self, a: Class, b: Class) -> Class {
        let (a, b) = (self.root(a), self.root(b));
        let (root, other) = (a.min(b), a.max(b));
        if root != other {
            self.classes[other].parent = root;
            let (named, Usage { low, high, .. }) =
                (std::mem::take(&mut self.classes[other].named), &self.classes[other]);
            let (low, high, usage) = (*low, *high, &mut self.classes[root]);
            (usage.low, usage.high) = (usage.low.max(low), usage.high.min(high));
            usage.named.extend(named);
        }
        root
    }

    fn statement(&mut self, statement: &Statement) {
        let network = self.network;
        let targets = statement.targets().into_iter();
        let places = targets
            .map(|it| self.expr(&indexed(network.read(it.variable, &[], network.span), &it.indices, network.span)));
        let places: Vec<Class> = places.collect();
        match statement {
            Statement::Assign(_, value) => {
                let value = self.expr(value);
                self.join(places[0], value);
            }
            Statement::For(counter, _) => _ = self.join(RIGID, self.places[*counter][0]),
            _ => statement.expressions().into_iter().for_each(|expr| _ = self.expr(expr)),
        }
    }

    /// The variable that an expression is a part of, and how many indices lead to that part.
    fn part(&mut self, expr: &Expr) -> Option<(VarId, usize)> {
        match expr.kind() {
            ExprKind::Variable { variable, .. } => Some((*variable, 0)),
            ExprKind::Index(array, index) => {
                let ((variable, depth), index) = (self.part(array)?, self.expr(index));
                self.join(self.places[variable][depth], index);
                Some((variable, depth + 1))
            }
            _ => None,
        }
    }

    fn expr(&mut self, expr: &Expr) -> Class {
        let is_array = matches!(expr.ty(), Type::Array(..));
        let (operands, start) = match expr.kind() {
            _ if expr.is_closed() => {
                let value = evaluate(expr, &[] as &[Value])
                    .ok()
                    .and_then(|value| {
                        value.try_scalars()?.into_iter().map(|it| it.try_into().ok()).collect::<Option<Vec<i64>>>()
                    })
                    .filter(|_| !is_array);
                return value.map_or(RIGID, |value| self.constant(value[0]));
            }
            _ if let Some((variable, depth)) = self.part(expr) => {
                let places = self.places[variable][depth..].to_vec();
                return if is_array { places.into_iter().fold(RIGID, |a, b| self.join(a, b)) } else { places[0] };
            }
            ExprKind::Bound(level) => return self.bound[*level],
            ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, left, right) => {
                let (left, right) = (self.expr(left), self.expr(right));
                self.join(left, right);
                return RIGID;
            }
            ExprKind::If(condition, then, otherwise) => {
                self.expr(condition);
                (vec![then, otherwise], self.class(expr.ty()))
            }
            ExprKind::Cast(operand) if operand.ty().is_integer() && expr.ty().is_integer() => {
                (vec![operand], self.class(expr.ty()))
            }
            ExprKind::Quantified { domain, body, .. } => {
                let class = self.class(domain);
                self.bound.push(class);
                self.expr(body);
                self.bound.pop();
                return RIGID;
            }
            ExprKind::Call { function, arguments, .. } => {
                let (parameters, result) = self.function(function);
                for (parameter, argument) in parameters.into_iter().zip(arguments) {
                    let argument = self.expr(argument);
                    self.join(parameter, argument);
                }
                return result;
            }
            other => (other.operands(), RIGID),
        };
        operands.into_iter().fold(start, |class, operand| {
            let operand = self.expr(operand);
            self.join(class, operand)
        })
    }

    fn function(&mut self, function: &Function) -> (Vec<Class>, Class) {
        if let Some(known) = self.functions.get(&std::ptr::from_ref(function)) {
            return known.clone();
        }
        let parameters = function.parameters.iter().map(|ty| self.class(ty)).collect();
        let outer = std::mem::replace(&mut self.bound, parameters);
        let result = self.expr(&function.body);
        let classes = (std::mem::replace(&mut self.bound, outer), result);
        self.functions.insert(std::ptr::from_ref(function), classes.clone());
        classes
    }
}

/// The least and greatest value of a scalar type, as far as they fit in 64 bits.
fn limits(ty: &Type) -> (i64, i64) {
    ty.bounds().map_or((i64::MIN, i64::MAX), |(low, high)| (low as i64, high.try_into().unwrap_or(i64::MAX)))
}
