//! The text of a patch, as OpenAI's models write it.

pub(super) struct Section {
    pub path: String,
    pub operation: Operation,
}

pub(super) enum Operation {
    Add(String),
    Delete,
    Update { move_to: Option<String>, hunks: Vec<Hunk> },
}

#[derive(Default)]
pub(super) struct Hunk {
    /// What follows each `@@`: lines that come before the change, such as those of its class and its function.
    pub anchors: Vec<String>,
    /// Each with its mark: a space, `-` or `+`.
    pub lines: Vec<(char, String)>,
    pub ends_file: bool,
}

/// Whatever surrounds the patch is ignored, such as a here-document or a code fence.
pub(super) fn parse(text: &str) -> Result<Vec<Section>, String> {
    let is_marker = |line: &str, marker: &str| line.trim_end().trim_end_matches(" ***") == marker;
    let lines = text.lines().zip(1..).skip_while(|(line, _)| !line.starts_with("*** "));
    let lines = lines.filter(|(line, _)| !is_marker(line, "*** Begin Patch"));
    let (mut sections, mut has_ended): (Vec<Section>, _) = (Vec::new(), false);
    for (line, number) in lines {
        let header = |name: &str| Some(line.strip_prefix("*** ")?.strip_prefix(name)?.trim().to_owned());
        let opened = [
            ("Add File:", Operation::Add(String::new())),
            ("Delete File:", Operation::Delete),
            ("Update File:", Operation::Update { move_to: None, hunks: Vec::new() }),
        ];
        if let Some(section) =
            opened.into_iter().find_map(|(name, operation)| Some(Section { path: header(name)?, operation }))
        {
            sections.push(section);
            has_ended = false;
            continue;
        }
        has_ended |= is_marker(line, "*** End Patch");
        let wrong = |rule: &str| format!("Line {number} of the patch is {line:?}, but {rule}.");
        match sections.last_mut().map(|section| &mut section.operation) {
            _ if has_ended => {}
            Some(Operation::Update { move_to, .. }) if header("Move to:").is_some() => *move_to = header("Move to:"),
            Some(Operation::Update { hunks, .. }) => {
                add_line(hunks, line).ok_or_else(|| wrong("each line of a hunk must start with a space, - or +"))?;
            }
            Some(Operation::Add(content)) => match line.strip_prefix('+') {
                Some(line) => content.extend([line, "\n"]),
                None if line.is_empty() => content.push('\n'),
                None => return Err(wrong("each line of a new file must start with +")),
            },
            _ if line.trim().is_empty() => {}
            _ => return Err(wrong("*** Add File:, *** Update File: or *** Delete File: must come here")),
        }
    }
    if sections.is_empty() {
        return Err("The patch names no file. It must look like this:\n*** Begin Patch\n*** Update File: path\n@@\n \
                    context\n-old\n+new\n*** End Patch"
            .into());
    }
    Ok(sections)
}

fn add_line(hunks: &mut Vec<Hunk>, line: &str) -> Option<()> {
    if hunks.last().is_none_or(|hunk| line.starts_with("@@") && !hunk.lines.is_empty()) {
        hunks.push(Hunk::default());
    }
    let hunk = hunks.last_mut()?;
    match line.chars().next() {
        Some('@') => hunk.anchors.extend(Some(line.strip_prefix("@@")?.trim().to_owned()).filter(|it| !it.is_empty())),
        Some('*') if line.trim_end() == "*** End of File" => hunk.ends_file = true,
        Some(mark @ (' ' | '-' | '+')) => hunk.lines.push((mark, line[1..].to_owned())),
        // An empty line of context that has lost its space.
        None => hunk.lines.push((' ', String::new())),
        Some(_) => return None,
    }
    Some(())
}
