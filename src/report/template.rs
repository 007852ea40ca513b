//! The repository's pull request template, as the executor filled it in.

use super::markdown::{Page, line, text};
use crate::contract::visible_text;
use crate::text::{compiled, shorten};

const MAX_FILLED_CHARS: usize = 8000;

/// Adds the `filled` form of `template`. If there is none, the blank form is left for a maintainer.
pub fn add_template(page: &mut Page, template: &str, filled: &str) {
    if filled.trim().is_empty() {
        page.fold("The template, which is not filled in", |page| {
            page.paragraph(&form(template, template));
        });
    } else {
        page.paragraph(&form(template, filled));
    }
}

/// `filled` with its headings and checkboxes. The rest stays text, like all that an agent writes.
fn form(template: &str, filled: &str) -> String {
    let structure = compiled!(r"^(?<marker>#{1,6} | {0,3}[-*+] \[[ xX]\] )(?<words>.+)");
    let template = visible_text(template);
    let filled = visible_text(&shorten(filled, MAX_FILLED_CHARS));
    let mut blocks = Vec::new();
    let mut prose = String::new();
    let mut is_code = false;
    for source in filled.lines() {
        is_code ^= compiled!(r"^\s*(```|~~~)").is_match(source);
        let Some(found) = structure.captures(source).filter(|_| !is_code) else {
            prose.extend([source, "\n"]);
            continue;
        };
        blocks.push(text(&std::mem::take(&mut prose), MAX_FILLED_CHARS));
        let words = found["words"].trim_end();
        // The template's own words keep their links. It is the default branch's.
        let is_templates = template.lines().any(|own| {
            let own = structure.captures(own);
            own.is_some_and(|own| own["words"].trim_end() == words)
        });
        let words = if is_templates && !words.contains('<') {
            words.to_owned()
        } else {
            line(words, 600)
        };
        blocks.push(format!("{}{words}", &found["marker"]));
    }
    blocks.push(text(&prose, MAX_FILLED_CHARS));
    blocks.retain(|block| !block.is_empty());
    join(&blocks)
}

/// Puts a blank line between blocks, but not between the items of a checklist.
fn join(blocks: &[String]) -> String {
    let checkbox = compiled!(r"^ *[-*+] \[");
    let lists = blocks.chunk_by(|one, next| checkbox.is_match(one) && checkbox.is_match(next));
    let lists: Vec<_> = lists.map(|items| items.join("\n")).collect();
    lists.join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_form_keeps_its_shape_and_the_executors_words_stay_text() {
        let template = "## Why\n<!-- Say why -->\n- [ ] Read [the guide](/g)\n- [ ] Tested\n";
        let filled = "## Why\n<!-- Say why -->\nFixes #2 <b>\n```\n# code\n```\n\
            - [ ] Read [the guide](/g)\n- [x] Tested [here](/h)\n";
        insta::assert_snapshot!(form(template, filled).replace('\u{200b}', "·"), @r"
        ## Why

        Fixes #·2 \<b>

        ```
        # code
        ```

        - [ ] Read [the guide](/g)
        - [x] Tested \[here](/h)
        ");
    }
}
