//! The runs that `proof` needs: the change's tests, against the base.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::bench::Bench;
use super::survey::{MAX_SOURCE_BYTES, Survey};
use super::trial::Witness;
use super::unloaded::NewTests;
use crate::contract::Evidence;
use crate::review::names::{file_of, is_code, placeless, written_in};
use crate::review::proof::{self, Demand, Offer, Offered, Seen, TestId};
use crate::review::{Confirmed, GateReport};

const MAX_CRASHES: usize = 5;

/// What tests do on the base.
type Before = BTreeMap<TestId, Seen>;

impl Bench<'_> {
    /// Returns the tests that prove something.
    pub(super) async fn proof(
        &mut self,
        witnesses: &[Witness],
        demands: &[Demand],
        survey: &Survey,
        trial: &mut GateReport,
    ) -> Result<Vec<TestId>> {
        let mut offers = Vec::new();
        for demand in demands {
            offers.push(self.offers(demand, witnesses, survey).await?);
        }
        let mut before = self
            .before(witnesses, &hopes(demands, &offers, witnesses), survey)
            .await?;
        // Any test may read changed data or helpers. Asking about them all costs a full run, so it comes last.
        if let [
            Demand {
                tests: Offered::Any | Offered::AnyIfAdded,
                ..
            },
        ] = demands
            && before.values().all(|seen| *seen > Seen::DoesNotLoad)
            && survey.changes_source()
            && self.changes_shared_files(witnesses, survey).await?
        {
            let all = witnesses
                .iter()
                .enumerate()
                .flat_map(|(index, it)| it.head.run.passed().map(move |name| (index, name)));
            offers[0].extend(all.map(|(index, name)| Offer::exactly(index, name)));
            before = self
                .before(witnesses, &hopes(demands, &offers, witnesses), survey)
                .await?;
        }

        let seen = |test: &TestId| {
            let as_it_was = || witnesses[test.0].on_base(&test.1);
            (
                before.get(test).copied().unwrap_or_else(as_it_was),
                now(witnesses, test),
            )
        };
        let offers_a_test =
            survey.changes_source() && witnesses.iter().any(|it| adds_a_test(it, survey));
        for (demand, offers) in demands.iter().zip(&offers) {
            let is_excused = demand.tests == Offered::AnyIfAdded && !offers_a_test;
            let evidence = if is_excused {
                Evidence::Review
            } else {
                demand.evidence
            };
            let judged = proof::judge(
                &Demand {
                    evidence,
                    ..demand.clone()
                },
                offers,
                seen,
                !witnesses.is_empty(),
            );
            trial.proofs.extend(judged.proofs);
            trial.failures.extend(judged.failures);
            trial.waivers.extend(judged.waiver);
        }
        Ok(before
            .into_iter()
            .filter(|(_, seen)| *seen <= Seen::DoesNotLoad)
            .map(|(test, _)| test)
            .collect())
    }

    /// What the `hopes` do on the base. A rider is a test that does not load there although it uses nothing new.
    async fn before(
        &mut self,
        witnesses: &[Witness],
        hopes: &[BTreeSet<TestId>],
        survey: &Survey,
    ) -> Result<Before> {
        let code =
            NewTests::read(&self.repository(), survey, self.test_texts(survey).await?).await?;
        let (mut before, asked) = (
            Before::new(),
            hopes.iter().flatten().collect::<BTreeSet<_>>(),
        );
        for (index, witness) in witnesses.iter().enumerate() {
            let seen = self
                .together(
                    witness,
                    of_check(index, asked.iter().copied()),
                    &code,
                    survey,
                )
                .await?;
            before.extend(
                seen.into_iter()
                    .map(|(name, seen)| ((index, name.to_owned()), seen)),
            );
        }
        let is_unloaded = |test: &&TestId| before[*test] == Seen::DoesNotLoad;
        let riders: BTreeSet<_> = asked
            .iter()
            .copied()
            .filter(is_unloaded)
            .filter(|it| !code.about(&it.1).needs_the_change)
            .collect();
        let is_sound = |test: &TestId| before[test] <= Seen::DoesNotLoad && !riders.contains(test);
        let in_doubt: Vec<_> = hopes
            .iter()
            .filter(|tests| !tests.iter().any(is_sound))
            .collect();

        // Where other tests give the proof, a rider is not worth a run. An old one is shown as it was.
        let is_spare = |test: &&TestId| !in_doubt.iter().any(|tests| tests.contains(*test));
        let spare = riders
            .iter()
            .copied()
            .filter(is_spare)
            .filter(|(check, name)| witnesses[*check].on_base(name) == Seen::Passes);
        before.extend(spare.map(|test| (test.clone(), Seen::Passes)));
        for tests in in_doubt {
            for (index, witness) in witnesses.iter().enumerate() {
                let tests = of_check(index, tests.iter().filter(|test| riders.contains(test)));
                let passing = self.pass_alone(witness, &tests, &code, survey).await?;
                before.extend(
                    passing
                        .into_iter()
                        .map(|name| ((index, name.to_owned()), Seen::Passes)),
                );
            }
        }
        Ok(before)
    }

    /// What `tests` do when all of the change's tests are put on the base.
    async fn together<'a>(
        &mut self,
        witness: &Witness,
        tests: Vec<&'a str>,
        code: &NewTests<'_>,
        survey: &Survey,
    ) -> Result<Vec<(&'a str, Seen)>> {
        let is_new =
            |name: &str| witness.on_base(name) == Seen::NotRun && witness.check.report.is_some();
        let (mut absent, mut tests): (Vec<_>, Vec<_>) = tests
            .into_iter()
            .partition(|name| is_new(name) && code.about(name).is_in_new_unit);
        let (files, label) = (survey.test_modules(), "the base with the change's tests");
        let mut seen = Vec::new();
        // A test that crashes its runner hides the later ones, so those are asked about again.
        for _ in 0..MAX_CRASHES {
            if tests.is_empty() {
                break;
            }
            let question =
                witness.question(survey, &survey.new_tests_on_base, label, &tests, &files);
            let confirmed = self.confirm(question, |_| true).await?;
            let (is_cut_off, mut has_failed) = (cut_off(&confirmed), false);
            tests.retain(|&name| {
                let result = match Seen::of(&confirmed, name) {
                    Seen::NotRun if is_cut_off(name) => Seen::DoesNotLoad,
                    result => result,
                };
                has_failed |= result == Seen::Fails;
                seen.extend((result != Seen::NotRun).then_some((name, result)));
                result == Seen::NotRun
            });
            if !has_failed {
                break;
            }
        }
        absent.extend(tests);
        let excuse = |name| {
            if code.about(name).needs_the_change {
                Seen::DoesNotLoad
            } else {
                Seen::NotRun
            }
        };
        seen.extend(absent.into_iter().map(|name| (name, excuse(name))));
        Ok(seen)
    }

    /// Those of `tests` that pass on the base once the change's other tests are out of the way.
    async fn pass_alone<'a>(
        &mut self,
        witness: &Witness,
        tests: &[&'a str],
        code: &NewTests<'_>,
        survey: &Survey,
    ) -> Result<Vec<&'a str>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let (tree, files) = (
            code.alone_on_base(&self.repository(), tests).await?,
            survey.test_modules(),
        );
        let question = witness.question(
            survey,
            &tree,
            "the base with one criterion's tests",
            tests,
            &files,
        );
        let (run, _) = self.ask(question).await?;
        Ok(tests
            .iter()
            .copied()
            .filter(|name| run.passes(name))
            .collect())
    }

    async fn offers(
        &self,
        demand: &Demand,
        witnesses: &[Witness],
        survey: &Survey,
    ) -> Result<Vec<Offer>> {
        let names: Option<BTreeSet<_>> = match &demand.tests {
            Offered::Named(_) if demand.evidence == Evidence::Review => {
                Some(demand.skeleton.iter().collect())
            }
            Offered::Named(names) => Some(demand.skeleton.iter().chain(names).collect()),
            Offered::Any | Offered::AnyIfAdded => None,
        };
        let suites: Vec<_> = witnesses.iter().map(|it| it.head.run.suite()).collect();
        Ok(match names {
            Some(names) if names.is_empty() => Vec::new(),
            _ if witnesses
                .iter()
                .all(|witness| witness.check.report.is_none()) =>
            {
                witnesses
                    .iter()
                    .enumerate()
                    .map(|(index, it)| Offer::exactly(index, &it.check.id))
                    .collect()
            }
            Some(names) => names
                .into_iter()
                .map(|name| proof::offer(name, &suites))
                .collect(),
            None => self.candidates(witnesses, survey).await?,
        })
    }

    /// The tests that the change adds or may have altered. New ones come first, as the first few are named when
    /// none proves anything.
    async fn candidates(&self, witnesses: &[Witness], survey: &Survey) -> Result<Vec<Offer>> {
        let edited = self.test_texts(survey).await?;
        let mut offers = Vec::new();
        for (index, witness) in witnesses.iter().enumerate() {
            let (old, new): (Vec<_>, Vec<_>) = witness
                .head
                .run
                .passed()
                .partition(|name| witness.on_base(name) == Seen::Passes);
            let names = new.into_iter().chain(written_in(old.into_iter(), &edited));
            offers.extend(names.map(|name| Offer::exactly(index, name)));
        }
        Ok(offers)
    }

    /// Whether a changed test file holds no test of its own.
    async fn changes_shared_files(&self, witnesses: &[Witness], survey: &Survey) -> Result<bool> {
        let holds_no_test = |file| {
            let file = BTreeMap::from([file]);
            witnesses
                .iter()
                .all(|it| written_in(it.head.run.passed(), &file).is_empty())
        };
        let changes_data = survey.test_files().any(|file| !is_code(file.path()));
        Ok(changes_data
            || self
                .test_texts(survey)
                .await?
                .into_iter()
                .any(holds_no_test))
    }

    /// The change's text of each changed file of test code.
    pub(super) async fn test_texts(&self, survey: &Survey) -> Result<BTreeMap<String, String>> {
        self.repository()
            .read(
                &survey.tree,
                survey.test_modules().into_iter(),
                MAX_SOURCE_BYTES,
            )
            .await
    }
}

fn now(witnesses: &[Witness], (check, name): &TestId) -> Seen {
    Seen::of(&witnesses[*check].head, name)
}

/// For each criterion that needs a new test, the tests that prove it if they fail on the base.
fn hopes(
    demands: &[Demand],
    offers: &[Vec<Offer>],
    witnesses: &[Witness],
) -> Vec<BTreeSet<TestId>> {
    let passing = |offers: &[Offer]| {
        offers
            .iter()
            .flat_map(|offer| offer.tests.clone())
            .filter(|test| now(witnesses, test) == Seen::Passes)
            .collect()
    };
    let needy = demands
        .iter()
        .zip(offers)
        .filter(|(demand, _)| demand.evidence == Evidence::NewTest);
    needy.map(|(_, offers)| passing(offers)).collect()
}

fn of_check<'a>(index: usize, tests: impl Iterator<Item = &'a TestId>) -> Vec<&'a str> {
    tests
        .filter(|(check, _)| *check == index)
        .map(|(_, name)| name.as_str())
        .collect()
}

/// Tells whether something else explains why a test is absent from a run.
fn cut_off(Confirmed { run, .. }: &Confirmed) -> impl Fn(&str) -> bool {
    let essentials = run
        .suite()
        .map(|suite| suite.essentials())
        .unwrap_or_default();
    move |name| {
        // A case of a parametrised test that the change's source gives rise to.
        let has_other_cases = |(test, _)| run.suite().is_some_and(|suite| suite.has_case_of(test));
        essentials.unloaded_for(name).is_some() || name.split_once('[').is_some_and(has_other_cases)
    }
}

/// An example in the documentation is there to be read, so it is no offer of proof.
fn adds_a_test(Witness { base, head, .. }: &Witness, survey: &Survey) -> bool {
    let Some(base) = base else { return false };
    let old: BTreeSet<_> = base.tests().map(|test| placeless(&test.name)).collect();
    let is_example = |name| {
        file_of(name).is_some_and(|its| survey.source_files().any(|it| it.path().ends_with(its)))
    };
    head.run
        .passed()
        .any(|name| !old.contains(&placeless(name)) && !is_example(name))
}
