//! Criteria that are no plain list, and text that only looks like a task.

use super::Task;

fn task(body: &str) -> Task {
    Task::from_issue("Title", body).unwrap_or_else(|problem| panic!("{problem}\n{body}"))
}

fn criteria(section: &str) -> Vec<String> {
    let task = task(&format!("## Acceptance criteria\n\n{section}\n"));
    let criteria = task.criteria.into_iter();
    criteria.map(|criterion| criterion.text).collect()
}

#[test]
fn a_scenario_is_one_criterion() {
    for scenario in [
        "Given a title\nWhen it is cut\nThen it is short",
        "**Given** a title\n\n**When** it is cut\n\n**Then** it is short",
        "- Given a title\n- And a limit\n- When it is cut\n- Then it is short\n- But whole",
        "1. GIVEN a title\n2. WHEN it is cut\n3. THEN it is short",
        "Scenario: Cutting\n  Given a title\n  When it is cut\n  Then it is short",
        "**Given:**\n- a title\n- a limit\n\n**When:**\n- it is cut\n\n**Then:**\n- it is short",
        "When a title is cut\nThen it is short",
        "Given a title\nWhen it is cut\nThen it is short\nWhen it is cut again\nThen it stays",
        "前提: title\nもし cut\nならば short",
    ] {
        for (section, count) in [
            (scenario.to_owned(), 1),
            (format!("{scenario}\n\n{scenario}"), 2),
            (format!("```gherkin\n{scenario}\n```"), 1),
        ] {
            let found = criteria(&section);
            assert_eq!(found.len(), count, "{section}\n{found:?}");
            assert!(found[0].contains("title") && found[0].contains("short"));
        }
    }
}

#[test]
fn items_that_only_start_like_steps_stay_apart() {
    for section in [
        "- When it is empty, it fails\n- When it is full, it passes",
        "- Given a title, it is cut\n- When it is empty, it fails",
        "Given a, when b, then c\nGiven d, when e, then f",
        "- It is cut\n- Then it is stored",
        "- It is cut\n\nGiven a title\nThen it is short",
    ] {
        assert_eq!(criteria(section).len(), 2, "{section}");
    }
}

#[test]
fn a_table_of_examples_is_a_criterion_with_what_leads_in_to_it() {
    let table = "| in | out |\n|---|---|\n| a b | a-b |";
    assert_eq!(criteria(table), [table]);
    assert_eq!(
        criteria(&format!("It gives:\n\n{table}\n\nOld calls work")),
        [&format!("It gives:\n\n{table}"), "Old calls work"]
    );
    assert_eq!(
        criteria(&format!("- Old calls work\n- It gives:\n\n{table}")),
        ["Old calls work", &format!("It gives:\n\n{table}")]
    );
    assert_eq!(
        criteria(&format!("- Old calls work\n\n{table}")),
        ["Old calls work", table]
    );
    let outline = format!("Given <in>\nThen <out>\n\nExamples:\n\n{table}");
    assert_eq!(criteria(&outline), [outline]);
    assert_eq!(
        criteria("It prints:\n```\nhi\n```"),
        ["It prints:\n```\nhi\n```"]
    );
}

#[test]
fn a_table_of_criteria_has_one_in_each_row() {
    assert_eq!(
        criteria(
            "| # | Criterion |\n|-|-|\n| 1 | It is `a\\|b` |\n| 2 | ~~Gone~~ |\n| 3 | Short |"
        ),
        ["It is `a|b`", "Short"]
    );
    assert_eq!(
        criteria("Given | Then\n-|-\na | b\nc | d"),
        ["Given: a; Then: b", "Given: c; Then: d"]
    );
    let with_ids = task("## AC\n| Id | What |\n|-|-|\n| AC7 | It is short |");
    assert_eq!(with_ids.criteria[0].id, "AC7");
    assert_eq!(with_ids.criteria[0].text, "It is short");
}

#[test]
fn what_is_struck_out_does_not_count() {
    for withdrawn in [
        "- ~~Gone~~",
        "- [x] ~~Gone~~ (see #4)",
        "- ~Gone~",
        "- AC9: ~~Gone~~ - too slow",
        "- **~~Gone~~**",
        "- <del>Gone</del> no longer needed",
        "- ~~Gone\n  for good~~",
        "- ~~Gone~~\n  - and its detail",
        "~~- Gone~~",
    ] {
        let found = criteria(&format!("- One\n{withdrawn}\n- Two"));
        assert_eq!(found, ["One", "Two"], "{withdrawn}");
    }
    assert_eq!(
        criteria(
            "- At most ~~10~~ 20\n- ~~It is long~~ It is short\n- `~~a~~` takes 1~2 or 4~5 s\n- It is ~~10~~ (20)"
        ),
        [
            "At most 20",
            "It is short",
            "`~~a~~` takes 1~2 or 4~5 s",
            "It is (20)"
        ]
    );
    let task = task("## Goal\n~~Drop it~~ Cap it\n## Allowed paths\n- src\n- ~~docs~~");
    assert_eq!(task.goal, "Cap it");
    assert_eq!(task.allowed_paths, ["src"]);
}

#[test]
fn a_criterion_keeps_its_spaces_and_underscores() {
    assert_eq!(
        criteria("- AC1:__init__ gives \"a  b\"\n- `_x_ `  stays"),
        ["__init__ gives \"a  b\"", "`_x_ `  stays"]
    );
}

#[test]
fn a_report_that_uses_the_same_words_is_no_task() {
    for body in [
        "It is ignored.\n\n### Set-up\nAC: Frosty 3000\nFirmware: 1.2",
        "**AC:** works fine when plugged in",
        "### AC\n\nFrosty 3000\n\n### Steps\n\n- Turn it on",
        "Uploads fail.\n\nAllowed files: png",
        "Allowed files: *.png, image/jpeg",
        "- Allowed files: png and jpg up to 2 MB",
        "### Allowed files\n\npng",
        "Proxy: nginx\nAllowed paths: /api/v1, /health",
        "Goal: 10000 steps",
        "It crashes on\n\ngoal: lose some weight\nunit: kg",
        "It crashes with:\n```yaml\ngoal: 10000\n```",
        "It crashes with:\n```\nrole: analyst\ngoal: Research the market\nscope: [\n```",
    ] {
        let nothing_but_prose = Task {
            title: "Title".into(),
            goal: "Title".into(),
            background: body.into(),
            ..Task::default()
        };
        assert_eq!(task(body), nothing_but_prose);
    }
}

#[test]
fn everyday_names_count_where_they_are_meant() {
    assert_eq!(task("Allowed files: src/a.py").allowed_paths, ["src/a.py"]);
    assert_eq!(
        task("OS: Linux\nForbidden paths: old").forbidden_paths,
        ["old"]
    );
    let short = task("Goal: Cap it\nAC: It is short\nAllowed files: src");
    assert_eq!(short.criteria[0].text, "It is short");
    assert_eq!(short.allowed_paths, ["src"]);
    let with_report = task("AC: Frosty 3000\nFirmware: 1.2\n\n## Acceptance criteria\n- It cools");
    assert_eq!(with_report.criteria.len(), 1);
    assert_eq!(with_report.background, "AC: Frosty 3000\nFirmware: 1.2");
}
