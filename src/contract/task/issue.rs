//! Finds the task in an issue: a YAML block, Markdown sections, or neither, which leaves prose.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::headings::Field;
use super::page::{Line, Page, events, join};
use super::visible::visible_lines;
use super::{Task, criteria, lists, sections, written};
use crate::input::paths;
use crate::input::problem::{Problem, check_readable};
use crate::text::compiled;

/// The task without its title.
pub fn read(body: &str) -> Result<Task, Problem> {
    check_readable(body)?;
    let mut lines = visible_lines(body);
    let mut task = take_yaml_task(&mut lines)?.unwrap_or_default();

    let (mut goals, mut listed, mut allowed, mut forbidden) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut background = Vec::new();
    for section in sections::split(&lines)? {
        let mut rest = Vec::new();
        match section.field {
            _ if section.is_unanswered() => continue,
            Some(Field::Goal) if task.goal.is_empty() => goals.push(join(&section.body)),
            Some(Field::Criteria) => listed.extend(lists::criteria(&section.body, &mut rest)),
            Some(Field::Allowed) => allowed.extend(lists::paths(&section.body, &mut rest)?),
            Some(Field::Forbidden) => forbidden.extend(lists::paths(&section.body, &mut rest)?),
            Some(Field::Goal) | None => rest = section.body,
        }
        if section.field.is_none() || !rest.iter().all(Line::is_blank) {
            background.extend(section.heading.into_iter().chain(rest));
        }
    }

    let twice = |what: &str, line| {
        Problem::new(
            format!("{what} are given both here and in the YAML block"),
            "Keep one of the two.",
        )
        .on_line(line)
    };
    if let Some(first) = listed.first().filter(|_| !task.criteria.is_empty()) {
        return Err(twice("acceptance criteria", first.text.line));
    }
    if let Some(first) = allowed.first().filter(|_| !task.allowed_paths.is_empty()) {
        return Err(twice("allowed paths", first.line));
    }
    task.goal.push_str(goals.join("\n\n").trim());
    task.criteria.extend(criteria(listed)?);
    task.allowed_paths.extend(paths::validate_all(&allowed)?);
    task.forbidden_paths
        .extend(paths::validate_all(&forbidden)?);
    task.background = join(&background);
    Ok(task)
}

/// Reads the YAML block that is a task, and removes it from `lines`.
fn take_yaml_task(lines: &mut Vec<Line>) -> Result<Option<Task>, Problem> {
    let mut blocks = yaml_blocks(&Page::new(lines))
        .into_iter()
        .filter(|block| written::is_task(&block.text));
    let Some(block) = blocks.next() else {
        return Ok(None);
    };
    let start = lines[block.lines.start].number;
    if let Some(second) = blocks.next() {
        let cause = format!("this is a second task; the first starts on line {start}");
        let fix =
            "Keep one task in an issue. If this is only an example, mark its block as `text`.";
        return Err(Problem::new(cause, fix).on_line(Some(lines[second.lines.start].number)));
    }
    let in_issue = |line| start + line - usize::from(!block.is_fenced);
    let task = written::read(&block.text).map_err(|problem| Problem {
        line: Some(problem.line.map_or(start, in_issue)),
        ..problem
    })?;
    lines.drain(block.lines);
    Ok(Some(task))
}

struct Block {
    lines: Range<usize>,
    is_fenced: bool,
    text: String,
}

/// Each code block that may be YAML. One in a quote is someone else's words.
fn yaml_blocks(page: &Page) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut quote_end = 0;
    let mut open: Option<Block> = None;
    for (event, range) in events(&page.text) {
        match event {
            Event::Start(Tag::BlockQuote(_)) => quote_end = range.end.max(quote_end),
            Event::Start(Tag::CodeBlock(kind)) if range.start >= quote_end => {
                // Some sites add a file's name, as in `yaml:task.yml`.
                let is_yaml = |language| compiled!(r"(?i)^\W*(ya?ml|galley|$)").is_match(language);
                let is_other =
                    matches!(&kind, CodeBlockKind::Fenced(language) if !is_yaml(language));
                let block = Block {
                    lines: page.lines(&range),
                    is_fenced: kind.is_fenced(),
                    text: String::new(),
                };
                open = (!is_other).then_some(block);
            }
            Event::Text(text) => open.iter_mut().for_each(|block| block.text.push_str(&text)),
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
