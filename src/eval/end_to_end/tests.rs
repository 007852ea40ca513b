//! The figures, comparisons and stored forms of history cases, without any process.

use insta::assert_snapshot;
use pulldown_cmark::{Event, Parser};

use super::figures::Figures;
use super::trials::Work;
use super::{EndToEnd, HistoryCase, Shard, TrialResult};
use crate::eval::{History, Mode, Run, merge, render};
use crate::gates::held_out::FailedTests;
use crate::ids::TreeId;
use crate::task::{Names, Outcome};
use crate::trace::Usage;

fn case_text(name: &str) -> String {
    let [base, solution] = ["1", "a"].map(|digit| digit.repeat(40));
    format!(
        "base: '{base}'\nsolution: {solution}\ntitle: Cut {name}\nheld_out: {{tests: [cuts]}}\n"
    )
}

fn case(name: &str) -> HistoryCase {
    HistoryCase::read(name.into(), &case_text(name)).unwrap()
}

/// A word for each case, and in it a letter for each trial: Solved, Wrongly accepted, Turned away, Unsolved or Error.
fn trials(words: &str) -> Vec<TrialResult> {
    let mut trials = Vec::new();
    for (word, index) in words.split(' ').zip(1..) {
        for (letter, number) in word.chars().zip(1..) {
            let mut trial = TrialResult::planned(&case(&format!("c{index}")), number);
            trial.work = (letter != 'E').then(|| work("SW".contains(letter), index));
            let names = ["<cuts>"].into_iter().filter(|_| "WU".contains(letter));
            trial.failed = trial.work.as_ref().map(|_| FailedTests {
                held_out: Names::among(names),
                others: Names::default(),
            });
            trials.push(trial);
        }
    }
    trials
}

fn work(is_accepted: bool, size: u32) -> Work {
    Work {
        outcome: if is_accepted {
            Outcome::Accepted
        } else {
            Outcome::NeedsHuman
        },
        reason: "An agent's words.".into(),
        attempts: size,
        seconds: f64::from(size) * 60.0,
        usage: Usage {
            cost_usd: size.into(),
            ..Usage::default()
        },
        tree: TreeId(String::new()),
        changed_dependencies: false,
    }
}

fn run(words: &str) -> Run {
    let spent = Usage {
        cost_usd: 1.0,
        input_tokens: 500,
        ..Usage::default()
    };
    Run {
        end_to_end: Some(EndToEnd {
            configuration: "executor claude".into(),
            trials: trials(words),
            ..EndToEnd::default()
        }),
        ..Run::new(Mode::Live, spent, Vec::new())
    }
}

fn compared(baseline: &str, own: &str) -> (Run, History) {
    let mut earlier = run(baseline);
    earlier.time = jiff::Timestamp::UNIX_EPOCH;
    History::default().compare(&mut earlier);
    let history = History {
        runs: vec![earlier],
    };
    let mut own = run(own);
    history.compare(&mut own);
    (own, history)
}

#[test]
fn a_case_reads_as_it_was_written() {
    let mut case = case("slugs");
    case.task.body = "  Indented: yes\n\n```\n# no comment\n```".into();
    case.names = vec!["true".into(), "a: b".into()];
    let text = case.to_yaml().unwrap();
    assert!(HistoryCase::is_written_in(&text));
    assert_eq!(HistoryCase::read("slugs".into(), &text).unwrap(), case);
}

#[test]
fn a_case_needs_whole_ids_and_a_held_out_test() {
    let problem = |old: &str, new: &str| {
        let text = case_text("slugs").replace(old, new);
        HistoryCase::read("slugs".into(), &text)
            .unwrap_err()
            .to_string()
    };
    assert_snapshot!(problem(&"a".repeat(40), "main"), @":2: `solution` is not a commit's whole id. Give what `git rev-parse` prints.");
    assert_snapshot!(problem("[cuts]", "[]"), @":4: no test is held out. Name one, or remove the case.");
}

#[test]
fn an_error_is_in_no_figure_and_failed_trials_are_paid_for_by_the_solved() {
    let figures = Figures::of(&trials("S S W T U E"));
    let shares = [
        figures.solved,
        figures.wrongly_accepted,
        figures.turned_away,
    ];
    assert_eq!(
        shares.map(|share| (share.count, share.of)),
        [(2, 5), (1, 3), (1, 3)]
    );
    assert_eq!(
        figures.cost_usd.unwrap().value,
        (1.0 + 2.0 + 3.0 + 4.0 + 5.0) / 2.0
    );
    assert_eq!(Figures::of(&trials("U W")).cost_usd, None);
}

#[test]
fn repeating_the_same_cases_narrows_no_interval() {
    let once = Figures::of(&trials("S S S S S S U"));
    let thrice = Figures::of(&trials("SSS SSS SSS SSS SSS SSS UUU"));
    assert_eq!(thrice.solved.interval, once.solved.interval);
    assert_eq!(thrice.cost_usd, once.cost_usd);
    let cost = once.cost_usd.unwrap();
    let [low, high] = cost.interval.unwrap();
    assert!(low < cost.value && cost.value < high);
}

#[test]
fn only_a_drop_that_chance_does_not_explain_fails_the_run() {
    assert_eq!(
        compared("S S S S S U", "U U U U U U").0.outcome(),
        Outcome::Accepted
    );
    assert_eq!(
        compared("S S S S S S", "U U U W U U").0.outcome(),
        Outcome::NeedsHuman
    );
    assert_eq!(
        compared("U U U U U U", "S S S S S S").0.outcome(),
        Outcome::Accepted
    );
    assert_eq!(compared("S S", "S E").0.outcome(), Outcome::Failed);
}

#[test]
fn two_configurations_are_compared_on_the_cases_that_both_have() {
    let (run, history) = compared("U S S E", "S W T S E");
    assert_snapshot!(render::terminal(&run).trim_start(), @r"
    History cases, with executor claude
      Case  Result            Attempts  Time     Cost
      c1    solved            1         60 s     $1.00
      c2    wrongly accepted  2         2.0 min  $2.00
      c3    turned away       3         3.0 min  $3.00
      c4    solved            4         4.0 min  $4.00
      c5    error
      | c2: It fails 1 held-out test: <cuts>.
      | c3: It ended needs_human. An agent's words.
      | c5: It has not run to its end.

    Figures on the cases that the baseline has too
      Figure                           Value      95% interval   Baseline   95% interval
      Solved                           1/3 (33%)  1%–91%         2/3 (67%)  9%–99%
      Acceptances that were wrong      1/2 (50%)  1%–99%         0/2 (0%)   0%–84%
      Right work that was turned away  1/2 (50%)  1%–99%         0/2 (0%)   0%–84%
      Attempts for each solved task    6.0        too few cases  3.0        too few cases
      Time for each solved task        6.0 min    too few cases  3.0 min    too few cases
      Cost for each solved task        $6.00      too few cases  $3.00      too few cases
      | Left out for an error: 1 trial. The same command runs only what has no result.
      | Solved among all cases: 2/4 (50%), 7%–93%.

    Compared with the baseline: executor claude, 1970-01-01 00:00 UTC
      Case  Change  Solved     Wrongly accepted  Cost of a trial
      c1    better  0/1 → 1/1  0 → 0             $1.00 → $1.00
      c2    worse   1/1 → 0/1  0 → 1             $2.00 → $2.00
      c3    worse   1/1 → 0/1  0 → 0             $3.00 → $3.00
      | Of 3 cases, 1 went better and 2 worse. Chance could explain that: p = 1.000, by the sign test.

    5 trials of history cases: 2 solved. Spent: 500 tokens, $1.00.
    ");
    let page = render::html(&run, &history).unwrap();
    assert_eq!(page.matches("<circle").count(), 6);
    assert!(page.contains(">worse") && page.contains("&lt;cuts&gt;"));
    let summary = render::markdown(&run);
    let mut events = Parser::new(&summary);
    assert!(summary.contains("cuts") && !events.any(|event| matches!(event, Event::InlineHtml(_))));
    assert!(render::junit(&run).contains(r#"tests="5" failures="2" errors="1""#));
    let entry = History::entry(&run).unwrap();
    assert!(!entry.contains("agent's words") && !entry.contains("<cuts>"));
}

#[test]
fn shards_hold_each_trial_once_and_their_merge_misses_none_in_silence() {
    let shards = ["1/3", "2/3", "3/3"].map(|text| {
        let shard: Shard = text.parse().unwrap();
        let mut run = Run {
            shard: Some(shard),
            ..run("SS SU WS SS")
        };
        shard.deal(&mut run.end_to_end.as_mut().unwrap().trials);
        run
    });
    let whole = merge(shards.to_vec()).unwrap();
    assert_eq!(whole.end_to_end.as_ref().unwrap().trials.len(), 8);
    assert_eq!(
        (whole.usage.cost_usd, whole.outcome()),
        (3.0, Outcome::Accepted)
    );

    let part = merge(shards[..2].to_vec()).unwrap();
    assert_eq!(
        (part.outcome(), part.missing_shards),
        (Outcome::Failed, vec![3])
    );
    let twice = merge(vec![shards[0].clone(), shards[0].clone()]);
    assert_snapshot!(twice.unwrap_err(), @"Two of the runs have a result of `c1/trial-1`. Name each run once.");
    assert!(
        ["0/3", "4/3", "3", "1/999"]
            .iter()
            .all(|text| text.parse::<Shard>().is_err())
    );
}

#[test]
fn a_batch_goes_on_only_with_its_own_profile_and_unchanged_cases() {
    let mut earlier = run("S U");
    earlier.end_to_end.as_mut().unwrap().trials[1].case_digest = "edited since".into();
    let mut planned = run("E E");
    planned.take_over(earlier.clone()).unwrap();
    assert_eq!(planned.end_to_end.as_ref().unwrap().trials, trials("S E"));
    assert!(planned.is_same_batch(&earlier));

    planned.end_to_end.as_mut().unwrap().profile_digest = "another".into();
    assert_eq!(
        planned.take_over(earlier),
        Err("has results of another profile or other agents")
    );
}
