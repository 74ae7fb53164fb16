//! Diagrams against truth tables.

use fastrand::Rng;
use twinproof_budget::Budget;

use super::*;

#[test]
fn operations_agree_with_truth_tables_through_collections_and_sifting() {
    for seed in 0..40 {
        let (rng, manager) = (&mut Rng::with_seed(seed), Manager::new(&Budget::unlimited()));
        let vars = manager.add_pairs(7);
        let table =
            |truth: &dyn Fn(u32) -> bool| (0..128).filter(|row| truth(*row)).map(|row| 1u128 << row).sum::<u128>();
        let columns: Vec<u128> = (0..7).map(|n| table(&|row| row >> n & 1 == 1)).collect();
        let mut pool: Vec<(Bdd, u128)> = (0..7).map(|n| (manager.var(vars[n]), columns[n])).collect();
        for round in 0..200 {
            let [(f, a), (g, b)] = [(); 2].map(|()| pool[rng.usize(..pool.len())].clone());
            let n = rng.usize(..7);
            pool.push(match rng.u8(..5) {
                0 => (f & !g, a & !b),
                1 => (f | g, a | b),
                2 => (f ^ g, a ^ b),
                3 => ((f.renamed() ^ g.renamed()).renamed(), a ^ b),
                _ => {
                    let either = |row: u32| [row, row ^ 1 << n].iter().any(|row| (a & b) >> row & 1 == 1);
                    (f.and_exists(&g, &manager.cube(&[vars[n]])), table(&either))
                }
            });
            if round % 25 == 24 {
                pool.retain(|_| rng.u8(..4) > 0);
                manager.0.borrow_mut().collect();
                manager.0.borrow_mut().sift();
            }
        }
        for (function, table) in pool {
            let mut rows: Vec<u32> = (0..128).filter(|row| table >> row & 1 == 1).collect();
            assert!(function == manager.rows(&vars, &mut rows, |row, n| row >> n & 1 == 1), "seed {seed}");
            let select = |var: Var, then: u128, otherwise: u128| {
                let test = columns[vars.binary_search(&var).unwrap()];
                test & then | !test & otherwise
            };
            assert_eq!(function.translate(u128::MAX, select), table, "seed {seed}");
            if table != 0 {
                assert!(!function.pick_by(&vars, || rng.bool()).unwrap().meets(&!&function), "seed {seed}");
            }
        }
    }
}

#[test]
fn a_bad_order_is_mended_and_a_budget_stops_the_work() {
    let equal = |manager: &Manager| {
        let vars = manager.add_pairs(48);
        (0..24).fold(manager.constant(true), |all, n| all & manager.var(vars[n]).iff(&manager.var(vars[24 + n])))
    };
    let within = |most| Manager::new(&Budget::unlimited().with_fuel(most));
    assert!((72..100_000).contains(&equal(&within(1 << 26)).size()));
    assert_eq!(equal(&within(1000)).solution(), Err(Stop::Cancelled));
}
