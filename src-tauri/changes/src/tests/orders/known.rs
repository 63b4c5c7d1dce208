//! The shortest orders that have broken a promise.

use super::{
    actions::{Action::*, Edit::*, *},
    player::play,
};

#[track_caller]
fn check(order: &[Action]) {
    assert_eq!(play(order), Ok(()));
}

fn writes(agent: char, lines: &[usize]) -> Action {
    Step(agent, lines.iter().map(|line| Line(0, *line)).collect())
}

#[test]
fn a_rewind_that_wrote_nothing_does_not_call_a_redone_line_undone() {
    check(&[writes('a', &[0]), UndoStep(0), Rewind(0), TakeBack(2), TakeBack(1), TakeBack(3)]);
}

#[test]
fn a_marked_file_shows_a_line_that_was_redone_after_the_runs_last_step() {
    check(&[writes('a', &[12]), UndoRun(0), writes('a', &[0]), writes('b', &[0]), TakeBack(1)]);
}

#[test]
fn a_marked_file_shows_a_line_that_was_redone_over_the_runs_last_step() {
    check(&[writes('a', &[0]), UndoRun(0), writes('a', &[0]), TakeBack(1)]);
    check(&[writes('a', &[1]), UndoRun(0), Step('a', vec![Delete(0)]), TakeBack(1)]);
}

#[test]
fn a_marked_file_shows_a_line_that_a_confirmed_undo_uncovered() {
    check(&[writes('a', &[0]), writes('a', &[0]), writes('a', &[0]), UndoStep(1)]);
}

#[test]
fn a_line_that_was_covered_at_its_redo_goes_when_that_is_taken_back() {
    let (adds, removes) = (writes('a', &[0, OPTIONAL]), writes('b', &[OPTIONAL]));
    check(&[adds, removes, UndoRun(0), TakeBack(2), UndoRun(1), TakeBack(3)]);
}

#[test]
fn a_redo_that_wrote_nothing_is_not_taken_back_under_its_lines() {
    let start = [Save(Delete(0)), writes('a', &[1]), UndoRun(1), TakeBack(2), Save(Delete(0))];
    let idle = [TakeBack(3), TakeBack(5), TakeBack(3)];
    check(&[&start[..], &idle, &[TakeBack(2), TakeBack(8), TakeBack(9), TakeBack(6)]].concat());
}

#[test]
fn a_task_that_was_accepted_twice_is_not_offered_once_its_line_is_back() {
    let covered = [Task(vec![Line(0, 1)]), Accept(0), Save(Line(0, 1))];
    check(&[&covered[..], &[UndoStep(1), Accept(0), Rewind(3), UndoRun(1), TakeBack(5)]].concat());
}

#[test]
fn an_undone_edit_leaves_a_later_file_of_the_same_name_alone() {
    let start = [Save(Delete(0)), Task(vec![Line(0, 1)]), writes('a', &[1, OPTIONAL]), writes('b', &[0, OPTIONAL])];
    let other_file = [UndoStep(2), Accept(1), UndoStep(5)];
    check(&[&start[..], &other_file, &[TakeBack(4), UndoStep(3), UndoStep(2), TakeBack(6)]].concat());
}
