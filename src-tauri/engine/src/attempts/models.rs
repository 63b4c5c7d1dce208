//! Which model each attempt gets.

use banyan_protocol::attempts::MAX_ATTEMPTS;

/// The model of each of `count` attempts. They take the names in turn, and a name can be a list, as in `sonnet,opus`.
pub(crate) fn models(count: u32, lists: &[String]) -> Result<Vec<Option<String>>, String> {
    let names =
        Vec::from_iter(lists.iter().flat_map(|list| list.split(',')).map(str::trim).filter(|it| !it.is_empty()));
    if !(2..=MAX_ATTEMPTS).contains(&count) {
        return Err(format!("There can be 2 to {MAX_ATTEMPTS} attempts, not {count}."));
    }
    if names.len() > count as usize {
        return Err(format!("{} models are named for {count} attempts.", names.len()));
    }
    let mut names = names.into_iter().map(String::from).cycle();
    Ok((0..count).map(|_| names.next()).collect())
}
