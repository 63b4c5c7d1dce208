//! Jupyter notebooks: their cells for Read, and the NotebookEdit tool.

use super::{document::Document, picture};
use crate::{output::clip, terminal::plain};
use banyan_protocol::{CallId, Content, ToolDetail, ToolOutput};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use std::{collections::BTreeMap, fmt::Write as _, path::Path};

const MAX_OUTPUT_BYTES: usize = 4000;
const MAX_IMAGES: usize = 4;

pub(super) fn is_named_like_one(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ipynb")
}

pub(super) fn is_valid(json: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(json).is_ok()
}

/// The cells in `limit` lines of the JSON from line `first`, up to about `room` bytes. `None` if this is no notebook.
pub(super) fn read(document: &Document, first: usize, limit: usize, room: usize) -> Option<ToolOutput> {
    let notebook: Value = serde_json::from_slice(&document.body).ok()?;
    let cells = notebook["cells"].as_array()?;
    let starts = first_lines(&document.text())?;
    let skipped = starts.partition_point(|start| *start <= first).saturating_sub(1);
    let (mut text, mut images, mut next) = (String::new(), Vec::new(), skipped);
    for (index, cell) in cells.iter().enumerate().skip(skipped) {
        if text.len() >= room || index > skipped && starts[index] - first >= limit {
            break;
        }
        let (kind, source) = (cell["cell_type"].as_str().unwrap_or_default(), joined(&cell["source"]));
        let _ = writeln!(text, "<cell id={:?} type={kind:?}>\n{}", id_of(cell, index), clip(&source, room));
        for output in cell["outputs"].as_array().into_iter().flatten() {
            let shown = plain(output_text(output, &mut images).as_bytes());
            let _ = writeln!(text, "<output>\n{}\n</output>", clip(shown.trim_end(), MAX_OUTPUT_BYTES));
        }
        text += "</cell>\n";
        next += 1;
    }
    match cells.len() - next {
        0 if cells.is_empty() => text = "[The notebook has no cells.]".into(),
        0 => drop(text.pop()),
        left => text += &format!("[{left} more cells. Go on with offset {}.]", starts[next]),
    }
    let lines = text.lines().count() as u32;
    let mut output = ToolOutput::done(text).with(ToolDetail::Read { lines });
    output.content.append(&mut images);
    Some(output)
}

/// The line on which each cell starts. Cells that share a line are counted as one line each, so that each has an offset.
fn first_lines(json: &str) -> Option<Vec<usize>> {
    let list = serde_json::from_str::<Members>(json).ok()?.get("cells")?.get();
    let (mut starts, mut line, mut counted) = (Vec::<usize>::new(), 1, 0);
    for cell in serde_json::from_str::<Vec<&RawValue>>(list).ok()? {
        let start = cell.get().as_ptr().addr() - json.as_ptr().addr();
        (line, counted) = (line + json[counted..start].matches('\n').count(), start);
        starts.push(starts.last().map_or(line, |previous| line.max(previous + 1)));
    }
    Some(starts)
}

fn output_text(output: &Value, images: &mut Vec<Content>) -> String {
    let data = &output["data"];
    let encoded =
        ["image/png", "image/jpeg"].iter().find_map(|kind| data.get(kind)).filter(|_| images.len() < MAX_IMAGES);
    if let Some(Ok(image)) = encoded.map(|data| picture::from_base64(&joined(data).replace('\n', ""))) {
        images.push(image);
        return format!("[Image {}, attached]", images.len());
    }
    if let Some(lines) = output["traceback"].as_array() {
        // The cause goes first, since a long trace is cut before its end.
        let trace: Vec<_> = lines.iter().filter_map(Value::as_str).collect();
        return format!("{}: {}\n{}", joined(&output["ename"]), joined(&output["evalue"]), trace.join("\n"));
    }
    let kinds = || data.as_object().into_iter().flat_map(|data| data.keys().cloned()).collect::<Vec<_>>().join(", ");
    let text = output.get("text").or(data.get("text/markdown")).or(data.get("text/plain"));
    text.map_or_else(|| format!("[Not shown: {}]", kinds()), joined)
}

/// Text is stored as one string or as a list of lines.
fn joined(text: &Value) -> String {
    match text {
        Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect(),
        text => text.as_str().unwrap_or_default().into(),
    }
}

/// Cells have ids from format 4.5 on.
fn id_of(cell: &Value, index: usize) -> String {
    cell["id"].as_str().map_or_else(|| format!("cell-{index}"), str::to_owned)
}

/// Replace, insert or delete a cell of a Jupyter notebook that you have Read.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct NotebookEdit {
    pub(super) notebook_path: String,
    /// As Read shows it. An inserted cell follows it, or else comes first.
    cell_id: Option<String>,
    /// The cell's whole text
    new_source: Option<String>,
    cell_type: Option<CellType>,
    /// Default replace
    edit_mode: Option<EditMode>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CellType {
    Code,
    Markdown,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum EditMode {
    Replace,
    Insert,
    Delete,
}

pub(super) struct Edited {
    pub body: Vec<u8>,
    pub summary: String,
    /// Cells without ids have moved, so the numbers that the run knows would now name other cells.
    pub renumbers: bool,
}

/// An object's members as the file spells them, sorted as Jupyter writes them. Parsing would round large numbers.
type Members<'a> = BTreeMap<String, &'a RawValue>;

impl NotebookEdit {
    pub(super) fn apply(&self, document: &Document, name: &str) -> Result<Edited, String> {
        let invalid = |error: serde_json::Error| format!("{name} is not valid JSON ({error}). Mend it with Edit.");
        let notebook: Value = serde_json::from_slice(&document.body).map_err(invalid)?;
        let cells = notebook["cells"].as_array().filter(|cells| cells.iter().all(Value::is_object));
        let cells = cells.ok_or_else(|| format!("{name} has no list of cells."))?;
        let ids: Vec<_> = cells.iter().enumerate().map(|(index, cell)| id_of(cell, index)).collect();
        let wanted = self.cell_id.as_deref().filter(|id| !id.is_empty());
        let find = || {
            let index = ids.iter().position(|id| Some(id.as_str()) == wanted);
            index.ok_or_else(|| format!("cell_id must be one of: {}", clip(&ids.join(", "), MAX_OUTPUT_BYTES)))
        };

        let text = document.text();
        let indent = text.lines().nth(1).map_or(" ", |line| &line[..line.len() - line.trim_start().len()]);
        let list = serde_json::from_str::<Members>(&text).map_err(invalid)?["cells"].get();
        let written: Vec<&RawValue> = serde_json::from_str(list).map_err(invalid)?;
        let mut written: Vec<_> = written.iter().map(|cell| cell.get().to_owned()).collect();
        let (mut summary, first_moved) = match self.edit_mode.unwrap_or(EditMode::Replace) {
            EditMode::Replace => {
                let index = find()?;
                written[index] = self.fill(&written[index], indent)?;
                (format!("Replaced cell {} of {name}.", ids[index]), cells.len())
            }
            EditMode::Insert => {
                let index = if wanted.is_some() { find()? + 1 } else { 0 };
                let mut cell = json!({ "cell_type": "code", "metadata": {} });
                if notebook["nbformat_minor"].as_u64() >= Some(5) {
                    cell["id"] = CallId::random().as_str()[16..].into();
                }
                written.insert(index, self.fill(&cell.to_string(), indent)?);
                (format!("Inserted cell {} into {name}.", id_of(&cell, index)), index)
            }
            EditMode::Delete => {
                let index = find()?;
                written.remove(index);
                (format!("Deleted cell {} of {name}.", ids[index]), index + 1)
            }
        };
        let renumbers = cells[first_moved..].iter().any(|cell| !cell["id"].is_string());
        if renumbers {
            summary += " The cells after it have new numbers, so Read it again before your next change.";
        }
        let start = list.as_ptr().addr() - text.as_ptr().addr();
        let edited = [&text[..start], &lay_out(['[', ']'], &written, indent, 1), &text[start + list.len()..]].concat();
        Ok(Edited { body: document.with_its_endings(&edited).into_bytes(), summary, renumbers })
    }

    /// From the JSON of a cell to that of the changed one.
    fn fill(&self, cell: &str, indent: &str) -> Result<String, String> {
        let source = self.new_source.as_ref().ok_or("new_source is missing.")?;
        let members: Members = serde_json::from_str(cell).map_err(|error| error.to_string())?;
        let mut members: BTreeMap<_, _> =
            members.iter().map(|(name, value)| (name.as_str(), value.get().to_owned())).collect();
        let lines: Vec<_> = source.split_inclusive('\n').map(|line| json!(line).to_string()).collect();
        members.insert("source", lay_out(['[', ']'], &lines, indent, 3));
        members.extend(self.cell_type.map(|kind| ("cell_type", json!(kind).to_string())));
        if members.get("cell_type").is_some_and(|kind| kind == "\"code\"") {
            members.remove("attachments");
            members.extend([("execution_count", "null".into()), ("outputs", "[]".into())]);
        } else {
            members.retain(|name, _| !matches!(*name, "execution_count" | "outputs"));
        }
        let members: Vec<_> = members.iter().map(|(name, value)| format!("{}: {value}", json!(name))).collect();
        Ok(lay_out(['{', '}'], &members, indent, 2))
    }
}

/// A list or an object as Jupyter writes it, `depth` levels deep.
fn lay_out([open, close]: [char; 2], items: &[String], indent: &str, depth: usize) -> String {
    if items.is_empty() {
        return format!("{open}{close}");
    }
    let margin = indent.repeat(depth);
    format!("{open}\n{margin}{indent}{}\n{margin}{close}", items.join(&format!(",\n{margin}{indent}")))
}
