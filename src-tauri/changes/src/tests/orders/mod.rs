//! What the screen says is what is on disk, after random orders of work and decisions.

mod actions;
mod known;
mod player;
mod tree;

use actions::{Action, random_order, without};
use player::{Broken, play};

const LENGTH: usize = 30;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Drops actions and edits for as long as the same promise is broken.
fn shrink(mut order: Vec<Action>, mut broken: Broken) -> (Vec<Action>, Broken) {
    let mut place = order.len();
    while place > 0 {
        place -= 1;
        let mut smaller = vec![without(&order, place)];
        for dropped in 0..2 {
            let mut other = order.clone();
            if let Action::Step(_, edits) | Action::Task(edits) = &mut other[place]
                && edits.len() > 1
            {
                edits.remove(dropped);
                smaller.push(other);
            }
        }
        let fails = |other: Vec<Action>| {
            let (length, again) = play(&other).err().filter(|(_, again)| again.0 == broken.0)?;
            Some((other[..length].to_vec(), again))
        };
        if let Some(found) = smaller.into_iter().find_map(fails) {
            (order, broken) = found;
            place = place.min(order.len());
        }
    }
    (order, broken)
}

#[test]
fn random_orders_keep_every_promise() {
    let (first, mut failed) = (setting("BANYAN_SEED", 1), Vec::new());
    for seed in first..first + setting("BANYAN_ORDERS", 20) {
        let order = random_order(seed, LENGTH);
        if let Err((length, broken)) = play(&order) {
            let (order, (promise, how)) = shrink(order[..length].to_vec(), broken);
            println!("Seed {seed} breaks \"{promise}\" with {how}: {order:?}");
            failed.push(seed);
        }
    }
    assert_eq!(failed, [0; 0], "these seeds failed");
}
