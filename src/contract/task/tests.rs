use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::contract::{AgentChoice, Cli};
use crate::input::Problem;

const YAML: &str = "goal: Cap it\nacceptance_criteria:\n  - id: AC1\n    text: It is capped\n";

fn task(body: &str) -> Task {
    Task::from_issue("Title", body).unwrap_or_else(|problem| panic!("{problem}\n{body}"))
}

fn problem(body: &str) -> Problem {
    Task::from_issue("Title", body).unwrap_err()
}

fn yaml_problem(text: &str) -> Problem {
    Task::from_file("task.yaml", text).unwrap_err()
}

fn texts(task: &Task) -> Vec<&str> {
    task.criteria
        .iter()
        .map(|criterion| criterion.text.as_str())
        .collect()
}

#[test]
fn every_key_of_a_yaml_task_is_read() {
    let task = Task::from_file(
        "t.YML",
        "goal: Cap it.\nacceptance_criteria:\n  - Plain\n  - {id: AC1, text: Full, verification: hint, evidence: Existing-Tests}\n\
         scope: {allowed_paths: ['./src/', 'tests\\unit'], forbidden_paths: src/old.py, cwd: /x}\n\
         execution_policy: {loop_budget: 3, timeout_ms: 0}\nexecutor: {cli: Claude, model: 'opus[1m]', effort: High}\n\
         supervisor: codex\npreflight: {acceptance_skeleton: {enabled: yes}}\nproof: Required\nrisks: [{id: 1}]\n",
    );
    let criterion = |id: &str, text: &str, hint: Option<&str>, evidence| Criterion {
        id: id.into(),
        text: text.into(),
        verification: hint.map(Into::into),
        evidence,
    };
    let expected = Task {
        title: "Cap it".into(),
        background: String::new(),
        goal: "Cap it.".into(),
        criteria: vec![
            criterion("AC2", "Plain", None, EvidenceKind::NewTest),
            criterion("AC1", "Full", Some("hint"), EvidenceKind::ExistingTests),
        ],
        allowed_paths: vec!["src".into(), "tests/unit".into()],
        forbidden_paths: vec!["src/old.py".into()],
        loop_budget: Some(3),
        timeout_ms: None,
        executor: AgentChoice {
            cli: Some(Cli::Claude),
            model: Some("opus[1m]".into()),
            effort: Some("high".into()),
        },
        supervisor: AgentChoice {
            cli: Some(Cli::Codex),
            ..AgentChoice::default()
        },
        skeleton: true,
        proof_required: true,
        ..Task::default()
    };
    assert_eq!(task, Ok(expected));
}

#[test]
fn any_style_of_fence_holds_a_task() {
    for (open, close) in [
        ("```yaml", "```"),
        ("~~~YML", "~~~"),
        ("```yaml:task.yml", "```"),
        ("```", "```"),
        ("```` Yaml title=x", "````"),
    ] {
        let body = format!("Before.\n\n{open}\n{YAML}{close}\nAfter.");
        for body in [
            format!("\u{feff}{}", body.replace('\n', "\r\n")),
            body.replace("  ", "\u{a0}\u{a0}"),
            body,
        ] {
            let task = task(&body);
            assert_eq!(
                (task.goal.as_str(), texts(&task)),
                ("Cap it", vec!["It is capped"]),
                "{body}"
            );
            assert_eq!(task.background, "Before.\n\nAfter.");
        }
    }
}

#[test]
fn an_indented_block_holds_a_task() {
    let indented = |yaml: &str| {
        yaml.lines().fold("Please:\n\n".to_owned(), |body, line| {
            format!("{body}    {line}\n")
        })
    };
    assert_eq!(texts(&task(&indented(YAML))), ["It is capped"]);
    assert_eq!(
        problem(&indented("goal: x\nscop: {allowed_paths: y}")).line,
        Some(4)
    );
}

#[test]
fn other_yaml_is_only_an_example() {
    for body in [
        "```yaml\ncolumn: 40\n```",
        "```yaml\nplugin:\n  goal: compile\n```",
        "```yaml\nplugin: [\n  goal: compile\n```",
        "```text\ngoal: x\n```",
        "> ```yaml\n> goal: x\n> ```",
    ] {
        let task = task(body);
        assert_eq!(
            (
                task.goal.as_str(),
                task.background.as_str(),
                task.criteria.len()
            ),
            ("Title", body, 0)
        );
    }
}

#[test]
fn a_goal_without_criteria_is_left_to_the_planner() {
    let mut task =
        task("```yaml\ngoal: Cap it\nacceptance_criteria:\nscope:\n  allowed_paths:\n```");
    assert!(task.criteria.is_empty() && task.allowed_paths.is_empty());
    task.plan(
        " ",
        [
            ("".into(), EvidenceKind::NewTest),
            ("Capped".into(), EvidenceKind::Review),
        ],
    );
    assert_eq!(
        (
            task.goal.as_str(),
            task.criteria[0].id.as_str(),
            texts(&task)
        ),
        ("Cap it", "AC1", vec!["Capped"])
    );
}

#[test]
fn any_style_of_heading_names_a_section() {
    let names = [
        ["Goal", "Acceptance criteria", "Allowed paths"],
        ["GOAL", "ACCEPTANCE CRITERIA", "allowed paths"],
        ["Goals", "Acceptence criteria", "Allowed path"],
        ["Ｇｏａｌ", "ＡＣ", "許可ﾊﾟｽ"],
        ["目的", "受け入れ条件", "許可するパス"],
    ];
    let styles = [
        "# {}\n",
        "### {}:\n\n",
        "## {} ##\n",
        "\n{}\n====\n",
        "\n{}\n---\n",
        "**{}**\n",
        "**{}:**\n",
        "__{}__:\n",
        "{}:\n",
        "## 🎯 1. **{}** (optional)\n",
        "【{}】\n",
        "##{}\n",
        "{}：\n",
        "＃＃　{}\n",
        "◆{}\n",
        "  ## {}\n",
        "<summary>{}</summary>\n\n",
        "*{}*\n",
        "[{}]\n",
        "<h2>{}</h2>\n\n",
    ];
    for (names, style) in names
        .iter()
        .flat_map(|names| styles.map(|style| (names, style)))
    {
        let [goal, criteria, allowed] = names.map(|name| style.replace("{}", name));
        let body = format!("Why.\n\n{goal}Cap it\n{criteria}- One\n- Two\n{allowed}src\n");
        let task = task(&body);
        let found = (
            task.background.as_str(),
            task.goal.as_str(),
            texts(&task),
            task.allowed_paths.join(" "),
        );
        assert_eq!(
            found,
            ("Why.", "Cap it", vec!["One", "Two"], "src".into()),
            "{body}"
        );
    }
}

#[test]
fn a_value_may_follow_its_label() {
    for label in [
        "**Goal:** Cap it",
        "**Goal**: Cap it",
        "Goal: Cap it",
        "**Goal: Cap it**",
        "## Goal: Cap it\n## Notes",
    ] {
        let task = task(&format!(
            "{label}\n\nMore.\n\n**Forbidden paths:** **/old/**, `a b`\n"
        ));
        assert_eq!(
            (task.goal.as_str(), task.background.ends_with("More.")),
            ("Cap it", true),
            "{label}"
        );
        assert_eq!(task.forbidden_paths, ["**/old/**", "a b"]);
    }
}

#[test]
fn any_style_of_bullet_is_a_criterion() {
    let bullets = [
        "- ",
        "* ",
        "+ ",
        "{}. ",
        "{}) ",
        "({}) ",
        "- [ ] ",
        "* [x] ",
        "[ ] ",
        "• ",
        "・",
        "{}．",
        "－",
        "＊　",
        "✔\u{fe0f} ",
        "- ［　］ ",
        "-",
        "{}.",
        "AC{}: ",
        "- **AC{}:** ",
        "- [ ] AC-{} - ",
        "**AC{}** ",
        "### AC{}: ",
        "  - ",
        "    - ",
        "\t- ",
        "",
    ];
    for (bullet, gap) in bullets
        .iter()
        .flat_map(|bullet| [(bullet, "\n"), (bullet, "\n\n")])
    {
        let [one, two] = ["1", "2"].map(|number| bullet.replace("{}", number));
        let task = task(&format!(
            "## Acceptance criteria\n\n{one}One{gap}{two}Two `x`\n"
        ));
        assert_eq!(texts(&task), ["One", "Two `x`"], "{bullet:?}");
        assert_eq!(
            (task.criteria[1].id.as_str(), task.background.as_str()),
            ("AC2", ""),
            "{bullet:?}"
        );
    }
}

#[test]
fn japanese_needs_no_markup() {
    let task = task(
        "目的\n長さを制限する\n受け入れ条件\n１．空を返す\n2.切り詰める\n禁止パス\n・古い／a.py",
    );
    assert_eq!(
        (&*task.goal, texts(&task)),
        ("長さを制限する", vec!["空を返す", "切り詰める"])
    );
    assert_eq!(task.forbidden_paths, ["古い/a.py"]);
}

#[test]
fn an_option_or_a_number_is_no_bullet() {
    assert_eq!(
        texts(&task("## AC\n-v prints more\n1.5 is rounded")),
        ["-v prints more", "1.5 is rounded"]
    );
}

#[test]
fn details_stay_with_their_criterion() {
    let task = task(
        "## Acceptance criteria\nAll of these:\n1. AC7: It is capped\n   - even for `é`\n   - Verification: try it\n\n   ```\n   - code\n   ```\n\
         2. It is\nwrapped (evidence: Review)\n3. Old calls work\n   - evidence: existing tests\n4.\n\nThanks!\n\n### Notes\n- No criterion\n",
    );
    assert_eq!(
        texts(&task),
        [
            "It is capped\n   - even for `é`\n\n   ```\n   - code\n   ```",
            "It is\nwrapped",
            "Old calls work"
        ]
    );
    let rest: Vec<_> = task
        .criteria
        .iter()
        .map(|one| (one.id.as_str(), one.verification.as_deref(), one.evidence))
        .collect();
    assert_eq!(
        rest,
        [
            ("AC7", Some("try it"), EvidenceKind::NewTest),
            ("AC2", None, EvidenceKind::Review),
            ("AC3", None, EvidenceKind::ExistingTests)
        ]
    );
    assert_eq!(
        task.background,
        "## Acceptance criteria\nAll of these:\n\nThanks!\n\n### Notes\n- No criterion"
    );
}

#[test]
fn sub_headings_group_criteria_only_if_one_comes_first() {
    assert_eq!(
        texts(&task(
            "## AC\n### API\n- One\n### CLI\n- Two\n## Plan\n- No"
        )),
        ["One", "Two"]
    );
    assert_eq!(
        texts(&task("## AC\n**API**\n- One\n**CLI**\n- Two")),
        ["One", "Two"]
    );
    assert_eq!(texts(&task("## AC\n- One\n### Plan\n- No")), ["One"]);
    assert_eq!(
        texts(&task("## AC\nThese must hold:\n- One\n\nNotes:\n- No")),
        ["One"]
    );
    assert_eq!(
        texts(&task("## AC\nAC1: One\n- detail\nAC2: Two")),
        ["One\n  - detail", "Two"]
    );
}

#[test]
fn a_lead_in_does_not_end_a_section() {
    let task = task(
        "## Goal\nCap it.\n\nFor example:\n- a\n\n## Forbidden paths\n- a\n\nAnd these too:\n- b\n\
        ## Forbidden paths\n### API\nc\n### CLI\nd\n## Plan\ne",
    );
    assert_eq!(task.goal, "Cap it.\n\nFor example:\n- a");
    assert_eq!(task.forbidden_paths, ["a", "b", "c", "d"]);
}

#[test]
fn an_issue_form_may_leave_fields_empty() {
    let task = task(
        "### Goal\n\n_No response_\n\n### Acceptance criteria\n\n```text\n- One\n```\n\n### Allowed paths\n\n_No response_\n\n\
         ### Forbidden paths\n\nNone\n\n### Logs\n\n_No response_\n",
    );
    assert_eq!(
        (task.goal.as_str(), texts(&task), task.background.as_str()),
        ("Title", vec!["One"], "")
    );
    assert!(task.allowed_paths.is_empty() && task.forbidden_paths.is_empty());
}

#[test]
fn paths_are_read_however_they_are_listed() {
    for list in [
        "src/, *.{md,txt}, __tests__",
        "- `src`\n- `*.{md,txt}` (the docs)\n- __tests__ - all of them",
        "`./src` `*.{md,txt}` and `__tests__`.",
        "```\n/src\n*.{md,txt}\n__tests__\n```",
        "-src\n-*.{md,txt}\n－__tests__",
        "src、*.{md,txt}、__tests__",
    ] {
        assert_eq!(
            task(&format!("### Allowed paths\n{list}")).allowed_paths,
            ["src", "*.{md,txt}", "__tests__"],
            "{list}"
        );
    }
    assert_eq!(
        task("### Forbidden paths\nnotes\n**/test/**\ngoal\n\n- context/").forbidden_paths,
        ["notes", "**/test/**", "goal", "context"]
    );
}

#[test]
fn sections_add_to_a_yaml_block() {
    let task = task(&format!(
        "## Acceptance criteria\n```yaml\n{YAML}```\n## Forbidden paths\n- old\n"
    ));
    assert_eq!(
        (texts(&task), task.forbidden_paths.join(" ")),
        (vec!["It is capped"], "old".into())
    );
}

#[test]
fn headings_in_code_and_quotes_are_not_sections() {
    let body = "```md\n## Goal\nGoal: x\n```\n\n> ## Acceptance criteria\n> - x";
    assert_eq!(task(body).background, body);
}

#[test]
fn a_markdown_file_takes_its_title_from_its_heading() {
    assert_eq!(
        Task::from_file("t.md", "# Short slugs\n\n## Goal\nCap it")
            .unwrap()
            .title,
        "Short slugs"
    );
    assert_eq!(
        Task::from_file("t.txt", "Cap it.\nPlease.").unwrap().goal,
        "Cap it"
    );
}

#[test]
fn hidden_text_reaches_no_field() {
    for hidden in [
        "<!-- SECRET -->",
        "a <!-- x\nSECRET --> b",
        "<!--\n\n```yaml\ngoal: SECRET\n```\n\n-->",
        "<div>\n<!--\n\n```yaml\ngoal: SECRET\n```\n\n<p>-->",
        "<!-- SECRET",
        "\u{200b}```\n<!-- SECRET -->\n",
        "- > <!-- SECRET -->",
        "<?SECRET?>",
        "<!SECRET>",
        "<![CDATA[ > SECRET ]]>",
        "[//]: # (SECRET)",
        "[SECRET]: <>\n  'SECRET'\nshown",
        "- [x]: SECRET\n- shown",
        "> [x]: SECRET",
        "[a]\n\n[a]: /url 'SECRET'\n[a]: SECRET",
        "[a][SECRET]\n\n[SECRET]: /url",
        "[^1]: a SECRET note",
        "a[^1]\n\n[^1]: shown\n\n[^1]: a SECRET note",
        "[a](/url \"SECRET\")",
        "![SECRET](/url)",
        "[![SECRET](/a)](/b 'SECRET')",
        "<img alt='SECRET' src=\"/url\">",
        "<a title=\"> SECRET\">a</a>",
        "```sh SECRET\nls\n```",
        "| a |\n|---|\n| b | SECRET |",
    ] {
        for before in ["", "## Goal\n", "## Acceptance criteria\n- One\n\n"] {
            let task = task(&format!("{before}{hidden}"));
            assert!(
                !format!("{task:?}").contains("SECRET"),
                "{hidden:?} gave {task:?}"
            );
        }
    }
    let task = Task::from_issue(
        "a\u{202e}b",
        "c\u{200b}\u{e0041}\u{1b}d\n```yaml\ngoal: \"e\\u200bf\"\nproof: required\n```",
    )
    .unwrap();
    assert_eq!([task.title, task.background, task.goal], ["ab", "cd", "ef"]);
}

#[test]
fn what_a_reader_sees_is_kept() {
    for text in [
        "`<!-- code -->` and Vec<String> and a[0] and \\[b]",
        "```html\n<!-- code -->\n[a]: b\n```",
        "- [ ] 説明 [link](/url) <https://example.com>\n\n| a | b |\n|---|---|\n| c | d |\n| e |",
        "👨\u{200d}🔬 ⚠\u{fe0f} می\u{200c}خواهم",
        "A note[^1].\n\n[^1]: Here it is.",
        "<details><summary>Log</summary>\n\n<img src=\"/a.png\">\n\n</details>",
    ] {
        assert_eq!(visible_text(text), text);
    }
    assert_eq!(
        visible_text("[a][] [*b*][a] [A] c\n\n[a]: /url"),
        "[a](/url) [*b*](/url) [A](/url) c"
    );
}

#[test]
fn lines_count_from_the_top_of_the_issue() {
    let body = "<!--\ntwo\n-->\r\nfour\n```yaml\ngoal: x\nscope:\n  forbiden_paths: [a]\n```";
    assert_snapshot!(problem(body), @"the issue:8: unknown key `forbiden_paths`. Did you mean `forbidden_paths`?");
    assert_snapshot!(problem("<!-- a\nb -->\n## AC\n- One\n- AC1: Two\n- ac1: Three"), @"the issue:6: the id `AC1` is used twice. Give each its own id.");
}

#[test]
fn mistakes_in_an_issue_name_cause_and_fix() {
    let problems = [
        "```yaml\ngoal: x\nacceptance_criteria:\n  - text: a: b\n```",
        "```\nGoal: x\n```",
        "```yaml\nacceptance_criteria: [a]\n```\n```yaml\nacceptance_criteria: [b]\n```",
        "```yaml\nacceptance_criteria: [a]\n```\n## Acceptance criteria\n- b",
        YAML,
        "- **Goal:** x\n- **Forbidden paths:** old",
        "## AC\n- One (evidence: reveiw)",
        "## Allowed paths\nanything under src",
        "## Allowed paths\n`src` except `src/old`",
        "## Forbidden paths\n- ../x",
        &"x".repeat(300_000),
    ];
    assert_snapshot!(problems.map(|body| problem(body).to_string()).join("\n"), @"
    the issue:4: the YAML cannot be read: mapping values are not allowed in this context. Indent with spaces, and put quotes around text that holds `: ` or starts with punctuation.
    the issue:2: unknown key `Goal`. Did you mean `goal`?
    the issue:4: this is a second task; the first starts on line 1. Keep one task in an issue. If this is only an example, mark its block as `text`.
    the issue:5: acceptance criteria are given both here and in the YAML block. Keep one of the two.
    the issue:2: this looks like a YAML task outside a code block. Put a line with ```yaml before the task and a line with ``` after it.
    the issue:2: this list item looks like the heading of a section. If it names paths for Galley, remove its bullet or number. If not, reword it.
    the issue:2: `evidence` cannot be `reveiw`. Use one of: new_test, existing_tests, review.
    the issue:2: it is unclear which paths `anything under src` names. Write one path on a line, in backticks if it holds spaces, and put any remark in parentheses.
    the issue:2: it is unclear which paths `'src' except 'src/old'` names. Write one path on a line, in backticks if it holds spaces, and put any remark in parentheses.
    the issue:2: the path `../x` may lead out of the repository. Write it from the repository's root, without `..`.
    the issue: it is larger than 256 KiB. Shorten it.
    ");
}

#[test]
fn pasted_yaml_is_read_or_its_fault_is_named() {
    let task = Task::from_file(
        "t.yaml",
        "goal:\u{a0}x\nexecution_policy: {loop_budget: '3'}",
    )
    .unwrap();
    assert_eq!((task.goal.as_str(), task.loop_budget), ("x", Some(3)));
    let problems = [
        "```yaml\ngoal: x\n```",
        "goal：x",
        "goal: x\nscope:\n\u{3000}allowed_paths: [a]",
    ];
    assert_snapshot!(problems.map(|text| yaml_problem(text).to_string()).join("\n"), @"
    task.yaml:1: a Markdown code fence is not YAML. Remove it, or in an issue its indent.
    task.yaml:1: the line has a full-width space or colon. Use the ASCII one.
    task.yaml:3: the line has a full-width space or colon. Use the ASCII one.
    ");
}

#[test]
fn mistakes_in_yaml_name_cause_and_fix() {
    let bomb = (1..12).fold("goal: x\nrisks:\n- &a0 [x, x]\n".to_owned(), |text, n| {
        format!("{text}- &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))
    });
    let problems = [
        "",
        "- a",
        "goal: x\ngoal: y",
        "goal: x\n---\ngoal: y",
        "goal: [x]",
        "goal: x\nallowed_paths: [a]",
        "goal: x\nscope:\n  proof: required",
        "goal: x\npriority: 1",
        "goal: x\nscope:\n\tallowed_paths: [a]",
        "goal: x\nscope: src",
        "goal: x\nscope:\n  allowed_paths: a, b",
        "goal: x\nscope:\n  allowed_paths:\n    - a\n    - '{b'",
        "goal: x\nscope:\n  allowed_paths: [*.py]",
        "goal: x\nscope:\n  allowed_paths: ['!a']",
        "goal: x\nacceptance_criteria: It works",
        "goal: x\nacceptance_criteria:\n  - id: AC1",
        "goal: x\nacceptance_criteria:\n  - text:",
        "goal: x\nacceptance_criteria:\n  - When empty: it fails",
        "goal: x\nacceptance_criteria:\n  - 42",
        "goal: x\nacceptance_criteria:\n  - {id: R1, text: a}",
        "goal: x\nexecution_policy: {loop_budget: -1}",
        "goal: x\npreflight: {acceptance_skeleton: {enabled: maybe}}",
        "goal: x\nexecutor: {cli: gemini}",
        "goal: x\nexecutor: {model: '--help'}",
        "goal: x\nexecutor: {effort: 'a\"b'}",
        "goal: x\nexecutor:\n  base_url: https://example.com",
        "goal: x\nsupervisor: {cli: command, command: ls}",
        &format!("goal: x\nrisks: {}{}", "[".repeat(99), "]".repeat(99)),
        &bomb,
    ];
    assert_snapshot!(problems.map(|text| yaml_problem(text).to_string()).join("\n"), @r#"
    task.yaml: the task is empty. Say what should change, at least as a goal.
    task.yaml:1: `key: value` pairs are expected here. Put a space after each colon and check the indentation.
    task.yaml:2: `goal` is given twice. Keep one.
    task.yaml:3: there is more than one YAML document. Remove the `---` between them.
    task.yaml:1: a single value is expected here. Put it in quotes if it holds `: ` or starts with `[` or `{`.
    task.yaml:2: unknown key `allowed_paths`. It belongs under `scope`.
    task.yaml:3: unknown key `proof`. It belongs at the top level.
    task.yaml:2: unknown key `priority`. Remove it; the nearest known key is `proof`.
    task.yaml:3: the YAML cannot be read: tabs disallowed within this context (block indentation). Indent with spaces, and put quotes around text that holds `: ` or starts with punctuation.
    task.yaml:2: `key: value` pairs are expected here. Put a space after each colon and check the indentation.
    task.yaml:3: `a, b` may be one path or several. Write a list: `[a, b]`.
    task.yaml:5: the path `{b` is not a valid glob: unclosed alternate group; missing '}' (maybe escape '{' with '[{]'?). Correct the pattern.
    task.yaml:3: YAML takes a leading `*` for an alias. Put the value in quotes.
    task.yaml:3: the path `!a` is negated. List only what should match; a task's exceptions go in its forbidden paths.
    task.yaml:2: a list is expected here. Start each entry with `- `.
    task.yaml:3: `text` is missing. Add it.
    task.yaml:3: a value is empty. Fill it in or remove it.
    task.yaml:3: unknown key `When empty`. If this is text, put the whole line in quotes, because it holds a colon.
    task.yaml:3: integer `42` does not fit here. Put it in quotes if it is text.
    task.yaml:3: the id `R1` is kept for requests that reviewers make later. Use AC1, AC2 and so on.
    task.yaml:2: the value is not a whole number in range. Write digits with no sign or unit.
    task.yaml:2: the value is neither true nor false. Write `true` or `false`.
    task.yaml:2: `cli` cannot be `gemini`. Use one of: claude, codex, command.
    task.yaml:2: `--help` is not a valid model. Use up to 200 letters, digits and `-_.:/@[]`, and start with a letter or digit.
    task.yaml:2: `a"b` is not a valid effort. Use up to 200 letters, digits and `-_`, and start with a letter or digit.
    task.yaml:3: `base_url` is not allowed in a task. A task cannot give Galley a command to run or an endpoint to call. Move it to .galley/environment.yaml.
    task.yaml:2: `command` is not allowed in a task. A task cannot give Galley a command to run or an endpoint to call. Move it to .galley/environment.yaml.
    task.yaml:2: the YAML is too large or too deep. Keep it within 20000 values and 16 levels, aliases included.
    task.yaml:7: the YAML is too large or too deep. Keep it within 20000 values and 16 levels, aliases included.
    "#);
}

fn markdown() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "\n",
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "\t",
        "　",
        "- ",
        "1. ",
        "> ",
        "## ",
        "**",
        "`",
        "```",
        "```yaml\n",
        "---",
        "===",
        "<!--",
        "-->",
        "<a b>",
        "<div>",
        "[",
        "]",
        "[a]",
        "[]",
        "[a]: b",
        "[^a]",
        "[ ] ",
        "(b 'c')",
        "!",
        "|",
        "|-|",
        ":",
        ",",
        "\\",
        "é",
        "\u{200b}",
        "Goal",
        "goal: ",
        "\n## AC\n",
        "\n## Allowed paths\n",
        "AC1",
        "(evidence: review)",
        "&amp;",
        "~~",
        "<s>",
        "</s>",
        "\nGiven ",
        "\nThen ",
        "\n|Criteria|\n|-|\n",
    ];
    prop::collection::vec(prop::sample::select(PIECES), 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_markdown_gives_a_task_or_a_problem_on_one_of_its_lines(body in markdown()) {
        match Task::from_issue("Title", &body) {
            Ok(task) => prop_assert!(!task.goal.is_empty() && task.criteria.iter().all(|one| !one.text.is_empty())),
            Err(problem) => prop_assert!(problem.line.is_some_and(|line| line <= body.split(['\n', '\r']).count() + 1)),
        }
    }

    #[test]
    fn line_ends_do_not_matter(body in markdown()) {
        let body = body.replace('\r', "");
        prop_assert_eq!(Task::from_issue("Title", &body), Task::from_issue("Title", &body.replace('\n', "\r\n")));
    }

    #[test]
    fn a_comment_is_hidden_whatever_it_holds(inside in markdown()) {
        let inside = inside.replace('>', "");
        prop_assert_eq!(visible_text(&format!("Shown\n\n<!-- {inside} -->")), "Shown");
    }
}

#[test]
fn only_this_repositorys_files_count_as_linked() {
    let body = "See https://github.com/Acme/widgets/blob/topic/x/docs/a%20b.md#L3, [this](./src/lib.rs) and \
            https://github.com/other/widgets/blob/main/README.md. <!-- [hidden](LICENSE) -->";
    let paths = ["docs/a b.md", "src/lib.rs", "README.md", "LICENSE"]
        .map(String::from)
        .into();
    let task = Task::from_issue("Title", body).unwrap();
    assert_eq!(
        task.linked_files("https://github.com/acme/widgets", &paths),
        ["docs/a b.md", "src/lib.rs"]
    );
}
