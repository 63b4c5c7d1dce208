use crate::{Run, text};
use banyan_protocol::Content;
use serde_json::{Value, json};

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// As Jupyter saves it, with one space for each level.
fn saved(cells: Value, minor: u32) -> String {
    let notebook = json!({"cells": cells, "metadata": {"own": "é"}, "nbformat": 4, "nbformat_minor": minor});
    let lines = format!("{notebook:#}");
    lines.lines().map(|line| format!("{}\n", &line[(line.len() - line.trim_start().len()) / 2..])).collect()
}

fn code(id: &str, source: Value, count: Value, outputs: Value) -> Value {
    json!({"cell_type": "code", "execution_count": count, "id": id, "metadata": {}, "outputs": outputs, "source": source})
}

fn plotting() -> Value {
    let outputs = json!([
        {"output_type": "stream", "text": ["10%\r", "done\n"]},
        {"output_type": "display_data", "data": {"image/png": format!("{PIXEL}\n"), "text/plain": ["<Figure>"]}},
        {"output_type": "error", "ename": "KeyError", "evalue": "'x'", "traceback": ["\u{1b}[31mline 2\u{1b}[0m"]},
    ]);
    code("plot", json!(["import os\n", "plot()"]), json!(3), outputs)
}

#[tokio::test]
async fn a_notebook_is_read_as_cells_with_its_plots_as_images() {
    let run = Run::new();
    run.put("a.ipynb", saved(json!([plotting(), {"cell_type": "markdown", "source": "# Title"}]), 5));
    let output = run.call("Read", json!({"file_path": "a.ipynb", "limit": 1})).await;
    let expected = "<cell id=\"plot\" type=\"code\">\nimport os\nplot()\n<output>\ndone\n</output>\n<output>\n\
                    [Image 1, attached]\n</output>\n<output>\nKeyError: 'x'\nline 2\n</output>\n</cell>\n\
                    [1 more cells. Go on with offset 39.]";
    assert_eq!(text(&output), expected);
    assert!(matches!(&output.content[1..], [Content::Image { data, .. }] if data == PIXEL));
    let rest = run.done("Read", json!({"file_path": "a.ipynb", "offset": 39})).await;
    assert_eq!(rest, "<cell id=\"cell-1\" type=\"markdown\">\n# Title\n</cell>");

    let line =
        String::from_utf8(run.get("a.ipynb")).unwrap().lines().position(|line| line.contains("# Title")).unwrap();
    assert_eq!(run.done("Read", json!({"file_path": "a.ipynb", "offset": line + 1})).await, rest);
    assert_eq!(run.done("Read", json!({"file_path": "a.ipynb", "offset": 4, "limit": 2})).await, expected);
    let raw = json!({"file_path": "a.ipynb", "old_string": "# Title", "new_string": "# Title\nMore"});
    run.fails("Edit", raw, "invalid as JSON. Use NotebookEdit").await;

    run.put("line.ipynb", json!({"cells": [plotting(), {"cell_type": "markdown", "source": "# Title"}]}).to_string());
    assert_eq!(run.done("Read", json!({"file_path": "line.ipynb", "offset": 2})).await, rest);

    run.put("broken.ipynb", "{\n<<<<<<< HEAD");
    assert_eq!(run.done("Read", json!({"file_path": "broken.ipynb"})).await, "1\t{\n2\t<<<<<<< HEAD");
}

#[tokio::test]
async fn an_edit_changes_only_its_cell_and_clears_its_outputs() {
    let run = Run::new();
    let other = code("other", json!("x"), json!(1), json!([{"output_type": "stream", "text": "1"}]));
    run.put("a.ipynb", saved(json!([plotting(), other]), 4).replace('\n', "\r\n"));
    let replace = json!({"notebook_path": "a.ipynb", "cell_id": "plot", "new_source": "a\nb"});
    run.fails("NotebookEdit", replace.clone(), "Read a.ipynb before").await;
    run.done("Read", json!({"file_path": "a.ipynb"})).await;
    run.done("NotebookEdit", replace).await;
    let note = json!({"notebook_path": "a.ipynb", "cell_id": "plot", "new_source": "Note", "cell_type": "markdown", "edit_mode": "insert"});
    run.done("NotebookEdit", note).await;

    let (edited, note) = (
        code("plot", json!(["a\n", "b"]), json!(null), json!([])),
        json!({"cell_type": "markdown", "metadata": {}, "source": ["Note"]}),
    );
    let file = || String::from_utf8(run.get("a.ipynb")).unwrap();
    assert_eq!(file(), saved(json!([edited, note, other]), 4).replace('\n', "\r\n"));
    let delete = |id: &str| json!({"notebook_path": "a.ipynb", "cell_id": id, "edit_mode": "delete"});
    run.fails("NotebookEdit", delete("gone"), "plot, cell-1, other").await;
    run.done("NotebookEdit", delete("plot")).await;
    assert_eq!(file(), saved(json!([note, other]), 4).replace('\n', "\r\n"));
}
