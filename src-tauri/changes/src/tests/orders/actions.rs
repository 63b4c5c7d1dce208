//! What can happen in an order, and making one up from a seed.

/// A file's lines, by number. Lines 0 and 1 are neighbours, and line 12 is in another hunk.
pub const LINES: usize = 14;
/// A write removes this line if it is there, which moves those below it.
pub const OPTIONAL: usize = 4;
const MAX_TASKS: usize = 2;
const EDITS: [Edit; 10] = {
    use Edit::*;
    let optional = Line(0, OPTIONAL);
    [Line(0, 0), Line(0, 0), Line(0, 1), Line(0, 12), optional, optional, Delete(0), Line(1, 0), Line(1, 12), Rename]
};
/// By the kind of action, as [`Chance::action`] numbers them.
const WEIGHTS: [usize; 11] = [3, 1, 3, 4, 1, 1, 1, 2, 3, 6, 3];

/// What a write does to one of the two files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    /// Puts a new token on this line. A missing file is created.
    Line(usize, usize),
    Delete(usize),
    /// Moves the second file to its other name.
    Rename,
}

/// A number that names an action is its place in the order. An action that is impossible at its turn is skipped.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// One step of this agent, in place.
    Step(char, Vec<Edit>),
    /// The user's own write.
    Save(Edit),
    /// An agent works in a copy.
    Task(Vec<Edit>),
    Accept(usize),
    /// Accepts the task's first hunk.
    AcceptPart(usize),
    /// Discards the task, or takes that back.
    Discard(usize),
    /// Undoes the run that made this step or task. Like those below, it is confirmed only if it must be.
    UndoRun(usize),
    /// The same, but the second file is kept.
    UndoFile(usize),
    UndoStep(usize),
    /// Takes back an undo, a rewind or a taking back.
    TakeBack(usize),
    /// Goes back to just before this action.
    Rewind(usize),
}

use Action::*;

impl Action {
    pub fn target(&mut self) -> Option<&mut usize> {
        match self {
            Step(..) | Save(_) | Task(_) => None,
            Accept(it) | AcceptPart(it) | Discard(it) | UndoRun(it) | UndoFile(it) | UndoStep(it) | TakeBack(it)
            | Rewind(it) => Some(it),
        }
    }
}

struct Chance(blake3::OutputReader);

impl Chance {
    fn below(&mut self, limit: usize) -> usize {
        let mut bytes = [0; 4];
        self.0.fill(&mut bytes);
        u32::from_le_bytes(bytes) as usize % limit
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Half of the choices fall on the last three, so that actions build on each other.
    fn among(&mut self, order: &[Action], fits: fn(&Action) -> bool) -> Option<usize> {
        let places = Vec::from_iter((0..order.len()).rev().filter(|place| fits(&order[*place])));
        let limit = if self.below(2) == 0 { places.len().min(3) } else { places.len() };
        (limit > 0).then(|| self.pick(&places[..limit]))
    }

    fn edits(&mut self, edits: &[Edit]) -> Vec<Edit> {
        (0..=self.below(2)).map(|_| self.pick(edits)).collect()
    }

    fn action(&mut self, kind: usize, edits: &[Edit], order: &[Action]) -> Option<Action> {
        let is_task = |it: &Action| matches!(it, Task(_));
        let is_step = |it: &Action| matches!(it, Step(..) | Accept(_) | AcceptPart(_));
        let is_undo = |it: &Action| matches!(it, UndoRun(_) | UndoFile(_) | UndoStep(_) | TakeBack(_) | Rewind(_));
        Some(match kind {
            0 => Step(self.pick(&['a', 'b']), self.edits(edits)),
            1 => Save(Some(self.pick(edits)).filter(|edit| *edit != Edit::Rename)?),
            2 if order.iter().filter(|it| is_task(it)).count() < MAX_TASKS => Task(self.edits(edits)),
            2 | 3 => Accept(self.among(order, is_task)?),
            4 => AcceptPart(self.among(order, is_task)?),
            5 => Discard(self.among(order, is_task)?),
            6 => UndoFile(self.among(order, is_step)?),
            7 => UndoRun(self.among(order, is_step)?),
            8 => UndoStep(self.among(order, is_step)?),
            9 => TakeBack(self.among(order, is_undo)?),
            _ => Rewind(self.among(order, |_| true)?),
        })
    }
}

/// Each order has only a few kinds of edits, and weights of its own. Its actions then meet in the same lines far more
/// often than if all orders had everything.
pub fn random_order(seed: u64, length: usize) -> Vec<Action> {
    let mut chance = Chance(blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof());
    let edits = Vec::from_iter((0..2 + chance.below(3)).map(|_| chance.pick(&EDITS)));
    let mut kinds = vec![0, 7, 9];
    for (kind, weight) in WEIGHTS.into_iter().enumerate() {
        kinds.extend(vec![kind; weight * chance.below(3)]);
    }
    let mut order = Vec::new();
    while order.len() < length {
        let kind = chance.pick(&kinds);
        order.extend(chance.action(kind, &edits, &order));
    }
    order
}

/// The order without one action, and without those that name it. A rewind goes to the next one instead.
pub fn without(order: &[Action], dropped: usize) -> Vec<Action> {
    let (mut rest, mut places) = (Vec::new(), Vec::<(usize, bool)>::new());
    for (place, mut action) in order.iter().cloned().enumerate() {
        let (is_rewind, mut stays) = (matches!(action, Rewind(_)), place != dropped);
        if let Some(target) = action.target() {
            stays &= is_rewind || places[*target].1;
            *target = places.get(*target).map_or(rest.len(), |(place, _)| *place);
        }
        places.push((rest.len(), stays));
        rest.extend(stays.then_some(action));
    }
    rest
}
