//! Renews a pull request's title and description without losing what people have made of them.
//!
//! The description ends in a hidden stamp with a fingerprint of the title and of each line as Galley wrote them.
//! Whatever does not match the stamp is somebody else's, and stays where it is.

use sha2::{Digest, Sha256};
use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::text::compiled;

/// GitHub's limit for a description.
const MAX_BODY_CHARS: usize = 65_536;
const FINGERPRINT_DIGITS: usize = 6;

#[derive(Debug, Clone, PartialEq)]
pub struct PullText {
    pub title: String,
    pub body: String,
}

impl PullText {
    /// This text as it is first posted.
    pub fn stamped(&self) -> Self {
        Self {
            title: self.title.clone(),
            body: self.body_with(&[]),
        }
    }

    /// This text in place of Galley's part of `current`.
    pub fn in_place_of(&self, current: &Self) -> Self {
        let (stamp, body) = Stamp::take_from(&current.body);
        let is_renamed = stamp.title != Some(fingerprint(&current.title));
        let lines: Vec<_> = body.lines().map(str::trim_end).collect();
        Self {
            title: if is_renamed { current } else { self }.title.clone(),
            body: self.body_with(&additions(&lines, &stamp.lines)),
        }
    }

    /// The body with `additions`. If that is too long, it is Galley's own last paragraphs that go.
    fn body_with(&self, additions: &[Addition]) -> String {
        let mut own = self.body.trim_end();
        loop {
            let lines: Vec<_> = own.lines().collect();
            let stamp = Stamp::write(&self.title, &lines);
            let body = format!("{}\n\n{stamp}\n", weave(&lines, additions).trim());
            if body.chars().count() <= MAX_BODY_CHARS || own.is_empty() {
                return body;
            }
            own = own.rsplit_once("\n\n").map_or("", |(start, _)| start);
        }
    }
}

/// The fingerprints of what Galley last wrote.
struct Stamp {
    title: Option<String>,
    /// Those of the lines that are not blank.
    lines: Vec<String>,
}

impl Stamp {
    fn write(title: &str, lines: &[&str]) -> String {
        let title = fingerprint(title);
        let lines = fingerprints(lines).concat();
        format!("<!-- galley:wrote {title} {lines} -->")
    }

    /// The stamp of `body`, and the rest. An agent's code block may hold a look-alike, but that comes earlier.
    fn take_from(body: &str) -> (Self, String) {
        let stamps = compiled!(r"<!-- galley:wrote ([0-9a-f]+) ([0-9a-f]*) -->");
        let Some(found) = stamps.captures_iter(body).last() else {
            return (Self::guess(body), body.to_owned());
        };
        let lines = found[2].as_bytes().chunks(FINGERPRINT_DIGITS);
        let stamp = Self {
            title: Some(found[1].to_owned()),
            lines: lines
                .map(|digits| String::from_utf8_lossy(digits).into())
                .collect(),
        };
        let mut rest = body.to_owned();
        rest.replace_range(found.get_match().range(), "");
        (stamp, rest)
    }

    /// Without a stamp, Galley's part is known only by its first line and its footer.
    fn guess(body: &str) -> Self {
        let own =
            compiled!(r"(?ms)^(⏳|✅|⚠\u{FE0F}|❓) \*\*.*^---\r?\nGalley · [^\n]*").find(body);
        let lines: Vec<_> = own.iter().flat_map(|own| own.as_str().lines()).collect();
        Self {
            title: None,
            lines: fingerprints(&lines),
        }
    }
}

fn fingerprint(line: &str) -> String {
    let mut digits = format!("{:x}", Sha256::digest(line.trim_end()));
    digits.truncate(FINGERPRINT_DIGITS);
    digits
}

fn fingerprints(lines: &[&str]) -> Vec<String> {
    let filled = lines.iter().filter(|line| !line.trim().is_empty());
    filled.map(|line| fingerprint(line)).collect()
}

/// Lines in a row that somebody else wrote.
struct Addition<'a> {
    /// With the blank lines around them.
    lines: Vec<&'a str>,
    /// Galley's lines above them. There are none at the top.
    below: Vec<&'a str>,
    is_at_the_end: bool,
}

/// What `lines` hold besides those with the fingerprints `own`.
fn additions<'a>(lines: &[&'a str], own: &[String]) -> Vec<Addition<'a>> {
    let mut is_own = counterparts(&fingerprints(lines), own).into_iter();
    let mut additions = Vec::new();
    let mut below = Vec::new();
    let mut run = Vec::new();
    let mut end_run = |run: Vec<&'a str>, below: &[&'a str], is_at_the_end| {
        if run.iter().any(|line| !line.is_empty()) {
            additions.push(Addition {
                lines: run,
                below: below.to_vec(),
                is_at_the_end,
            });
        }
    };
    for &line in lines {
        if !line.is_empty() && is_own.next().flatten().is_some() {
            end_run(std::mem::take(&mut run), &below, false);
            below.push(line);
        } else {
            run.push(line);
        }
    }
    end_run(run, &below, true);
    additions
}

/// For each of `old`, its index in `new` if it is still there.
fn counterparts<T: Ord + std::hash::Hash>(old: &[T], new: &[T]) -> Vec<Option<usize>> {
    let mut found = vec![None; old.len()];
    for step in capture_diff_slices(Algorithm::Myers, old, new) {
        if matches!(step, DiffOp::Equal { .. }) {
            for (old_index, new_index) in step.old_range().zip(step.new_range()) {
                found[old_index] = Some(new_index);
            }
        }
    }
    found
}

/// Galley's lines `own`, with each addition in its place.
fn weave(own: &[&str], additions: &[Addition]) -> String {
    let mut lines = own.to_vec();
    // What goes above each line, and at the end.
    let mut inserts = vec![Vec::new(); own.len() + 1];
    for addition in additions {
        let mut added = Vec::new();
        for &line in &addition.lines {
            match own.iter().position(|own| is_same_checkbox(own, line)) {
                Some(index) => lines[index] = line,
                None => added.push(line),
            }
        }
        if added.iter().any(|line| !line.is_empty()) {
            let (index, is_exact) = addition.place_among(own);
            if !is_exact {
                added = [vec![""], added, vec![""]].concat();
            }
            inserts[index].extend(added);
        }
    }

    let mut text = String::new();
    for (index, mut added) in inserts.into_iter().enumerate() {
        // A blank line that is there already is not doubled, or each renewal would add one.
        let is_before_a_blank = lines.get(index).is_some_and(|line| line.is_empty());
        while added.len() > 1 && added[0].is_empty() && added[1].is_empty() {
            added.remove(0);
        }
        while let [.., before, ""] = added[..]
            && (before.is_empty() || is_before_a_blank)
        {
            added.pop();
        }
        for line in added.iter().chain(lines.get(index)) {
            text.extend([line, "\n"]);
        }
    }
    text
}

impl Addition<'_> {
    /// The index of the line of `own` that it goes above, and whether that is just where it was.
    fn place_among(&self, own: &[&str]) -> (usize, bool) {
        if self.is_at_the_end {
            return (own.len(), false);
        }
        let above = counterparts(&self.below, own);
        if let Some(Some(index)) = above.last() {
            return (index + 1, true);
        }
        // The line above it has changed, so it follows the last paragraph of which something is left.
        let start = above.iter().rev().flatten().next().copied().unwrap_or(0);
        let length = own[start..].iter().position(|line| line.is_empty());
        match length {
            _ if self.below.is_empty() => (0, false),
            Some(length) => (start + length, false),
            None => (own.len(), false),
        }
    }
}

/// Whether two lines are the same item of a task list, ticked or not.
fn is_same_checkbox(one: &str, other: &str) -> bool {
    let checkbox = compiled!(r"^\s*[-*+] \[[ xX]\] ");
    checkbox.is_match(one)
        && checkbox.is_match(other)
        && checkbox.replace(one, "") == checkbox.replace(other, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "⏳ **Busy.**\n\n### Notes\n\n- [ ] Signed\n- Old\n\n---\nGalley · 1\n";
    const SECOND: &str = "✅ **Done.**\n\n### Notes\n\n- [ ] Signed\n- New\n\n---\nGalley · 2\n";

    fn text(title: &str, body: &str) -> PullText {
        PullText {
            title: title.into(),
            body: body.into(),
        }
    }

    /// The second description in place of the first, which somebody has edited, without its stamp.
    fn renewed(edit: impl Fn(&str) -> String) -> String {
        let edited = edit(&text("A", FIRST).stamped().body);
        let renewed = text("A", SECOND).in_place_of(&text("A", &edited));
        assert_eq!(text("A", SECOND).in_place_of(&renewed), renewed);
        format!("{}\n", Stamp::take_from(&renewed.body).1.trim_end())
    }

    #[test]
    fn galleys_own_text_is_replaced() {
        assert_eq!(renewed(str::to_owned), SECOND);
        assert_eq!(renewed(|body| body.replace('\n', "\r\n")), SECOND);
        assert_eq!(renewed(|_| FIRST.into()), SECOND);
    }

    #[test]
    fn what_somebody_adds_stays_where_it_is() {
        assert_eq!(
            renewed(|body| format!("Top\n\n---\n\n{body}\n\nEnd\n\n```\na\n\nb\n```")),
            format!("Top\n\n---\n\n{SECOND}\nEnd\n\n```\na\n\nb\n```\n")
        );
        for (old, new) in [
            ("### Notes\n", "### Notes\n\nMine\n"),
            ("Signed\n", "Signed\n- Mine\n"),
            ("[ ]", "[x]"),
        ] {
            let edited = renewed(|body| body.replace(old, new));
            assert_eq!(edited, SECOND.replace(old, new));
        }
        assert_eq!(
            renewed(|body| body.replace("- Old\n", "- Old\n\nMine\n")),
            SECOND.replace("- New\n", "- New\n\nMine\n")
        );
        assert_eq!(renewed(|_| "Mine".into()), format!("{SECOND}\nMine\n"));
    }

    #[test]
    fn a_title_is_renewed_unless_somebody_has_changed_it() {
        let mut posted = text("First", FIRST).stamped();
        assert_eq!(text("Second", FIRST).in_place_of(&posted).title, "Second");
        posted.title = "Mine".into();
        let posted = text("Second", FIRST).in_place_of(&posted);
        assert_eq!(text("Third", FIRST).in_place_of(&posted).title, "Mine");
    }

    #[test]
    fn it_is_galley_that_makes_room() {
        let theirs = "長".repeat(40_000);
        let own = format!("Verdict\n\n{}", "x".repeat(40_000));
        let body = text("A", &own).in_place_of(&text("A", &theirs)).body;
        assert!(body.chars().count() <= MAX_BODY_CHARS);
        assert!(body.starts_with("Verdict") && body.contains(&theirs));
    }
}
