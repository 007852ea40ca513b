//! Finds the code block of an issue that holds a task as YAML.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use super::page::{Line, Page, events};
use super::written::is_task;
use crate::input::Problem;
use crate::text::compiled;

/// A code block that may be YAML.
pub struct YamlBlock {
    pub text: String,
    /// The indices of its lines, with the fences.
    lines: Range<usize>,
    /// The number of the first of those in the issue.
    start: usize,
    is_fenced: bool,
}

impl YamlBlock {
    /// Removes the block that is a task from `lines`.
    pub fn take_from(lines: &mut Vec<Line>) -> Result<Option<Self>, Problem> {
        let mut tasks = yaml_blocks(lines)
            .into_iter()
            .filter(|block| is_task(&block.text) && block.is_meant_for_galley(lines));
        let Some(first) = tasks.next() else {
            return Ok(None);
        };
        if let Some(second) = tasks.next() {
            let cause = format!(
                "this is a second task; the first starts on line {}",
                first.start
            );
            let fix =
                "Keep one task in an issue. If this is only an example, mark its block as `text`.";
            return Err(Problem::new(cause, fix).on_line(Some(second.start)));
        }
        lines.drain(first.lines.clone());
        Ok(Some(first))
    }

    /// Many programs have a setting named `goal`. So it takes a key that only a task has, unless the block is all that
    /// `lines` say.
    fn is_meant_for_galley(&self, lines: &[Line]) -> bool {
        let own_key = compiled!(
            r#"(?imx) \b( accept\w*[-_\ ]crit\w* | execution_policy | acceptance_skeleton | [af]\w*(ed|en)_paths ) ["']?\s*[:：]
                | ^\s*(executor|supervisor):\s*(claude|codex|\{|$) | ^\s*proof:\s*(required|waivable)"#
        );
        let mut others = lines[..self.lines.start]
            .iter()
            .chain(&lines[self.lines.end..]);
        own_key.is_match(&self.text) || others.all(Line::is_blank)
    }

    /// Moves a problem from its line in the block to that line in the issue.
    pub fn locate(&self, problem: Problem) -> Problem {
        let line = match problem.line {
            Some(line) if self.is_fenced => self.start + line,
            Some(line) => self.start + line - 1,
            None => self.start,
        };
        Problem {
            line: Some(line),
            ..problem
        }
    }
}

/// Each code block that may be YAML. One in a quote is someone else's words.
fn yaml_blocks(lines: &[Line]) -> Vec<YamlBlock> {
    let page = Page::new(lines);
    let mut blocks = Vec::new();
    let mut quote_end = 0;
    let mut open: Option<YamlBlock> = None;
    for (event, range) in events(&page.text) {
        match event {
            Event::Start(Tag::BlockQuote(_)) => quote_end = range.end.max(quote_end),
            Event::Start(Tag::CodeBlock(kind))
                if range.start >= quote_end && may_be_yaml(&kind) =>
            {
                let indices = page.lines(&range);
                open = Some(YamlBlock {
                    text: String::new(),
                    start: lines[indices.start].number,
                    lines: indices,
                    is_fenced: kind.is_fenced(),
                });
            }
            Event::Text(text) => {
                if let Some(block) = &mut open {
                    block.text.push_str(&text);
                }
            }
            Event::End(TagEnd::CodeBlock) => {
                if let Some(block) = open.take() {
                    blocks.push(block);
                }
            }
            _ => {}
        }
    }
    blocks
}

fn may_be_yaml(kind: &CodeBlockKind) -> bool {
    match kind {
        CodeBlockKind::Indented => true,
        // Some sites add a file's name, as in `yaml:task.yml`.
        CodeBlockKind::Fenced(language) => {
            compiled!(r"(?i)^\W*(ya?ml|galley|$)").is_match(language)
        }
    }
}
