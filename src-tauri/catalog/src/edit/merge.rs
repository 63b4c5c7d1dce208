//! Joins the user's edit with a change that was made on disk meanwhile.

use super::{document_of, fields, revise, values};
use crate::frontmatter::{Document, Field};
use serde_json::Value;
use similar::TextMerge;

const OWN_SIDE: &str = "your edit";
const OTHER_SIDE: &str = "on disk";

/// Both descendants of `base` as one text, and the number of places where they clash and are marked.
pub fn merge(base: &str, draft: &str, disk: &str) -> (String, usize) {
    merge_additions(base, draft, disk).unwrap_or_else(|| (marked(draft, disk), 1))
}

/// A key that both sides add clashes wherever each has put it, which a merge by lines cannot see. So the draft's is
/// left out of that merge, and is then set against the one from the disk.
fn merge_additions(base: &str, draft: &str, disk: &str) -> Option<(String, usize)> {
    let documents = [base, draft, disk].map(|text| document_of(text).ok().flatten());
    let [Some(before), Some(own), Some(other)] = &documents else { return Some(merge_lines(base, draft, disk)) };
    let added = own.fields.iter().filter(|field| is_written(field) && written(before, &field.key).is_none());
    let pairs: Vec<_> = added.filter_map(|field| Some((field, written(other, &field.key)?))).collect();
    let mut rest = draft.to_owned();
    pairs.iter().rev().for_each(|(field, _)| rest.replace_range(field.span.clone(), ""));

    let (mut text, mut conflicts) = merge_lines(base, &rest, disk);
    for (own, other) in pairs.into_iter().filter(|(own, other)| own.raw.trim() != other.raw.trim()) {
        let (own, other) = (&draft[own.span.clone()], &disk[other.span.clone()]);
        let at = text.find(&format!("\n{other}"))? + 1;
        let opening = format!("<<<<<<< {OWN_SIDE}\n");
        match text[..at].rfind(&opening).filter(|start| !text[*start..at].contains("\n>>>>>>> ")) {
            Some(start) => text.insert_str(start + opening.len(), own),
            None => {
                text.replace_range(at..at + other.len(), &marked(own, other));
                conflicts += 1;
            }
        }
    }
    Some((text, conflicts))
}

fn is_written(field: &Field) -> bool {
    !field.buried && !field.key.is_empty() && !field.span.is_empty()
}

fn written<'d, 'a>(document: &'d Document<'a>, key: &str) -> Option<&'d Field<'a>> {
    document.get(key).filter(|field| is_written(field))
}

fn marked(own: &str, other: &str) -> String {
    let [own, other] = [own, other].map(|lines| lines.strip_suffix('\n').unwrap_or(lines));
    format!("<<<<<<< {OWN_SIDE}\n{own}\n=======\n{other}\n>>>>>>> {OTHER_SIDE}\n")
}

fn merge_lines(base: &str, draft: &str, disk: &str) -> (String, usize) {
    let mut merge = TextMerge::from_lines(base, draft, disk);
    merge.labels(OWN_SIDE, OWN_SIDE, OTHER_SIDE);
    let by_field = || carry_over(base, draft, disk).or_else(|| carry_over(base, disk, draft));
    match merge.is_conflicted().then(by_field).flatten() {
        Some(text) => (text, 0),
        None => (merge.to_string(), merge.conflict_count()),
    }
}

/// Changes to neighbouring lines clash as text, but not as fields. This repeats `changed`'s on `other`, provided that
/// they are all changes to fields and that `other` changed none of the same.
fn carry_over(base: &str, changed: &str, other: &str) -> Option<String> {
    let changed_fields = fields(changed).filter(|fields| revise(base, fields).is_ok_and(|text| text == changed))?;
    let (before, mut merged) = (values(&fields(base)?), values(&fields(other)?));
    for (name, value) in values(&changed_fields).into_iter().filter(|(name, value)| before[name] != *value) {
        match (&before[&name], &value, &merged[&name]) {
            (before, _, present) if present == before || *present == value => merged[&name] = value,
            (Value::String(before), Value::String(value), Value::String(present)) => {
                let merge = TextMerge::from_lines(before, value, present);
                merged[&name] = (!merge.is_conflicted()).then(|| merge.to_string())?.into();
            }
            _ => return None,
        }
    }
    revise(other, &serde_json::from_value(merged.into()).ok()?).ok()
}

/// The line of the first clash that [`merge`] marked and nobody has settled.
pub fn unsettled_conflict(text: &str) -> Option<u32> {
    text.lines().zip(1..).find(|(line, _)| line.strip_prefix("<<<<<<< ") == Some(OWN_SIDE)).map(|(_, number)| number)
}
