//! Reads the paths that a Markdown section lists.

use super::items::after_bullet;
use super::page::Line;
use crate::input::problem::{Problem, quoted};
use crate::input::yaml::At;
use crate::text::compiled;

/// What one line of the section says.
#[derive(Default)]
struct PathLine<'a> {
    paths: Vec<&'a str>,
    /// Whether it also has words for the reader.
    has_remark: bool,
}

/// The paths, one to a line or separated by commas. A line that also holds a remark goes to `prose` as well.
pub fn read(body: &[Line], prose: &mut Vec<Line>) -> Result<Vec<At<String>>, Problem> {
    let mut paths = Vec::new();
    for line in body {
        let text = after_bullet(&line.text).unwrap_or(&line.text).trim();
        let Some(found) = read_line(text) else {
            let cause = format!("it is unclear which paths {} names", quoted(text));
            let fix = "Write one path on a line, in backticks if it holds spaces, and put any remark in parentheses.";
            return Err(Problem::new(cause, fix).on_line(Some(line.number)));
        };
        for path in found.paths {
            paths.push(At {
                value: path.trim_matches(['"', '\'']).to_owned(),
                line: Some(line.number),
            });
        }
        if found.has_remark {
            prose.push(line.clone());
        }
    }
    Ok(paths)
}

/// Reads a line without its bullet. `None` if some of it is neither a path nor a remark.
fn read_line(text: &str) -> Option<PathLine<'_>> {
    let fence_rule_or_tag = compiled!(r"^(```|~~~)[\w`~]*$|^(---+|\*\*\*+|</?\w+>)$");
    let subheading = compiled!(r"^[^`]*[:：](\*\*)?$|^#+\s|^\*\*[^*/]+\*\*$");
    // A comma inside braces is part of a glob.
    let entry = compiled!(
        r"(?x) ^(?: `(?<quoted>[^`]+)` | (?<bare>(?:\{[^{}\s]*\}|[^\s,、，;`])+) )
        (?<separator> \s*[,、，;]\s*(?:and\s+)? | \s+and\s+ | \s* )"
    );
    let remark = compiled!(r"^([(（#:：.。]|[-–—]\s)[^`]*$");

    let mut line = PathLine::default();
    if fence_rule_or_tag.is_match(text) {
        return Some(line);
    }
    if subheading.is_match(text) {
        line.has_remark = true;
        return Some(line);
    }
    // No path starts with a hyphen, so that is a bullet.
    let mut rest = text.trim_start_matches('-');
    while let Some(found) = entry.captures(rest) {
        let in_backticks = found.name("quoted");
        line.paths
            .push(in_backticks.or(found.name("bare"))?.as_str());
        rest = &rest[found.get_match().end()..];
        let has_separator = !found["separator"].trim().is_empty();
        if has_separator || (in_backticks.is_some() && rest.starts_with('`')) {
            continue;
        }
        // After a bare path, a dot may start another path, such as `.github`.
        if remark.is_match(rest) && (in_backticks.is_some() || !rest.starts_with('.')) {
            // A lone full stop is no remark.
            line.has_remark = rest.chars().count() > 1;
            return Some(line);
        }
        break;
    }
    rest.is_empty().then_some(line)
}

/// Whether `text` names a file or a folder of a repository, unlike `png`, `*.png`, `image/png` or the route `/api`.
pub fn names_a_file(text: &str) -> bool {
    let file = compiled!(r"^\.?/?[\w.*-]+/|^/?[\w-]+\.[A-Za-z]\w*$");
    let media_type = compiled!(r"^(application|audio|font|image|text|video)/[\w*+-]+$");
    let route = compiled!(r"^/[^.]*$");
    let mut words = text.split(|c: char| c.is_whitespace() || ",;`\"'、".contains(c));
    words.any(|word| file.is_match(word) && !media_type.is_match(word) && !route.is_match(word))
}
