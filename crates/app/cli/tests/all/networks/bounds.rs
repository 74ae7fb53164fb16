//! Growing sizes, and bounds on only some sorts.

use twinproof::evidence::network::Witness;
use twinproof::{Budget, Evidence, Verdict};

use super::{error, load, outcome};

const SEATS: &str = "sort Seat, Guest; relation sits(Guest, Seat);
    mutation build { new Seat; }
    mutation come(s: Seat) when forall g: Guest :: !sits(g, s) { atomic { let g = new Guest; sits += (g, s); } }";
const TWO_GUESTS: &str = "condition: forall a: Guest, b: Guest, c: Guest :: a == b || b == c || a == c";

fn evidence(members: &str, property: &str) -> Witness {
    let Some(Evidence::Network(witness)) = outcome(members, property).evidence else { panic!("it has evidence") };
    witness
}

#[test]
fn a_sort_without_a_bound_has_all_sizes() {
    let within = outcome(SEATS, &format!("invariant(N, up_to: {{Seat: 2}}, {TWO_GUESTS})"));
    assert_eq!(within.verdict, Verdict::Holds);
    assert_eq!(
        within.story.summary,
        "The condition is true in every reachable state, up to `{Seat: 2}` with any number of `Guest`. \
         Larger networks were not examined."
    );
    let found = evidence(SEATS, &format!("invariant(N, up_to: {{Seat: 3}}, {TWO_GUESTS})"));
    assert!(matches!(found, Witness::Counterexample(found) if found.sizes == [3, 3]));
    let one_seat = "condition: forall g: Guest, s: Seat, t: Seat :: sits(g, s) && sits(g, t) ==> s == t";
    let proved = outcome(SEATS, &format!("invariant(N, up_to: {{Guest: 2}}, {one_seat})"));
    assert_eq!(proved.notes, ["It holds for all sizes, and so within these."]);
}

#[test]
fn evidence_must_fit_the_bounds_of_some_sorts() {
    let is_accepted = |up_to: &str, witness: &Witness| {
        let project = load(SEATS, &format!("invariant(N, up_to: {up_to}, {TWO_GUESTS})")).unwrap();
        project.certify(&project.checks()[0], &Evidence::Network(witness.clone()), &Budget::unlimited()).is_ok()
    };
    let attack = evidence(SEATS, &format!("invariant(N, {TWO_GUESTS})"));
    assert!(is_accepted("{Seat: 3}", &attack) && !is_accepted("{Seat: 2}", &attack));
    let searched = Witness::Exhausted { sizes: vec![2, 2], up_to_renaming: false };
    assert!(is_accepted("{Seat: 2}", &searched));
    assert!(!is_accepted("{Seat: 3}", &searched) && !is_accepted("{Guest: 2}", &searched));
}

#[test]
fn runs_and_event_systems_need_every_bound() {
    assert!(error(SEATS, "temporal(N, up_to: {Seat: 2}, formula: always true)").contains("`Guest` needs a bound too"));
    let members = "const sort A; sort B; axiom exists a: A, b: A :: a != b; mutation m { new B; }";
    assert!(error(members, "invariant(N, up_to: {A: 1}, condition: true)").contains("have no model up to"));
}

#[test]
fn a_cheap_sort_does_not_outgrow_the_one_that_an_attack_needs() {
    let members = "sort Cheap, Dear; relation edge(Dear, Dear);
        mutation pad { new Cheap; } mutation add { new Dear; } mutation link(a: Dear, b: Dear) { edge += (a, b); }";
    let three = "forall a: Dear, b: Dear, c: Dear, d: Dear :: a == b || a == c || a == d || b == c || b == d || c == d";
    let found = evidence(members, &format!("invariant(N, condition: {three})"));
    assert!(matches!(found, Witness::Counterexample(found) if found.sizes[0] <= 4 && found.sizes[1] == 4));
}
