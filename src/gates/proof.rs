//! The runs that `proof` needs: the change's tests, against the base.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::bench::{Bench, Question};
use super::survey::{MAX_SOURCE_BYTES, Survey};
use super::trial::{Case, Witness};
use crate::contract::Evidence;
use crate::review::names::{is_code, placeless, written_in};
use crate::review::proof::{self, Demand, Offer, Offered, Seen, TestId};
use crate::review::suite::{Status, Suite};
use crate::review::{Confirmed, Trial};

impl Bench<'_> {
    /// Returns the tests that prove something.
    pub(super) async fn proof(
        &mut self,
        witnesses: &[Witness],
        case: &Case<'_>,
        survey: &Survey,
        trial: &mut Trial,
    ) -> Result<Vec<TestId>> {
        let mut offers = Vec::new();
        for demand in &case.demands {
            offers.push(self.offers(demand, witnesses, case, survey).await?);
        }
        let now = |(check, name): &TestId| Seen::of(&witnesses[*check].head, name);
        let needs_base =
            case.demands.iter().zip(&offers).filter(|(demand, _)| demand.evidence == Evidence::NewTest);
        let asked = needs_base.flat_map(|(_, offers)| offers).flat_map(|offer| &offer.tests);
        let asked: BTreeSet<_> = asked.filter(|test| now(test) == Seen::Passes).collect();
        let mut before = BTreeMap::new();
        for (index, witness) in witnesses.iter().enumerate() {
            let tests: Vec<_> =
                asked.iter().filter(|(check, _)| *check == index).map(|(_, name)| name.as_str()).collect();
            let seen = self.on_the_base(witness, &tests, survey).await?;
            before.extend(tests.into_iter().map(|name| (index, name.to_owned())).zip(seen));
        }

        let as_it_was = |(check, name): &TestId| {
            witnesses[*check]
                .base
                .clone()
                .map_or(Seen::NotRun, |run| Seen::of(&Confirmed { run, rerun: None }, name))
        };
        let seen = |test: &TestId| (before.get(test).copied().unwrap_or_else(|| as_it_was(test)), now(test));
        for (demand, offers) in case.demands.iter().zip(&offers) {
            let is_excused =
                demand.tests == Offered::AnyIfAdded && !(survey.changes_source() && adds_a_test(witnesses));
            let demand =
                if is_excused { &Demand { evidence: Evidence::Review, ..demand.clone() } } else { demand };
            let judged = proof::judge(demand, offers, seen, !witnesses.is_empty());
            trial.proofs.extend(judged.proofs);
            trial.failures.extend(judged.failures);
            trial.waivers.extend(judged.waiver);
        }
        Ok(before.into_iter().filter(|(_, seen)| *seen <= Seen::DoesNotLoad).map(|(test, _)| test).collect())
    }

    async fn on_the_base(
        &mut self,
        Witness { check, head, .. }: &Witness,
        tests: &[&str],
        survey: &Survey,
    ) -> Result<Vec<Seen>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        let (tree, label, files) =
            (&survey.new_tests_on_base, "the base with the change's tests", survey.test_modules());
        let confirmed =
            self.confirm(Question { check, tree, label, tests, files: &files, listing: &head.run }).await?;
        let suite = confirmed.run.suite();
        let essentials = suite.map(Suite::essentials).unwrap_or_default();
        let cannot_exist = |name: &str| {
            // A case that the change's own data adds to a parametrised test.
            let is_new_case =
                name.split_once('[').is_some_and(|(test, _)| suite.is_some_and(|it| it.has_case_of(test)));
            essentials.unloaded_for(name).is_some() || is_new_case || survey.brings_the_home_of(name)
        };
        let see = |name: &&str| match Seen::of(&confirmed, name) {
            Seen::NotRun if cannot_exist(name) => Seen::DoesNotLoad,
            seen => seen,
        };
        Ok(tests.iter().map(see).collect())
    }

    async fn offers(
        &self,
        demand: &Demand,
        witnesses: &[Witness],
        case: &Case<'_>,
        survey: &Survey,
    ) -> Result<Vec<Offer>> {
        let exactly = |check: usize, name: &str| Offer {
            name: name.into(),
            tests: vec![(check, name.into())],
            candidates: Vec::new(),
        };
        let named = match &demand.tests {
            Offered::Named(names) if demand.evidence != Evidence::Review => Some(&names[..]),
            Offered::Named(_) => Some(&[][..]),
            Offered::Any | Offered::AnyIfAdded => None,
        };
        let names = named.map(|names| demand.skeleton.iter().chain(names).collect::<BTreeSet<_>>());
        if names.as_ref().is_some_and(BTreeSet::is_empty) {
            return Ok(Vec::new());
        }
        if witnesses.iter().all(|witness| witness.check.report.is_none()) {
            return Ok(witnesses
                .iter()
                .enumerate()
                .map(|(index, it)| exactly(index, &it.check.id))
                .collect());
        }
        if let Some(names) = names {
            let suites: Vec<_> = witnesses.iter().map(|it| it.head.run.suite()).collect();
            return Ok(names.into_iter().map(|name| proof::offer(name, &suites)).collect());
        }
        // New tests first, since the first few are named when none proves anything.
        let edited =
            self.repository().read(case.tree, survey.test_modules().into_iter(), MAX_SOURCE_BYTES).await?;
        let changes_data = survey.test_files().any(|file| !is_code(&file.change.path));
        let mut offers = Vec::new();
        for (index, Witness { base, head, .. }) in witnesses.iter().enumerate() {
            let names =
                head.run.tests().filter(|test| test.status == Status::Passed).map(|test| test.name.as_str());
            let (old, new): (Vec<_>, Vec<_>) =
                names.partition(|name| base.as_ref().and_then(|it| it.status(name)) == Some(Status::Passed));
            let old = if changes_data { old } else { written_in(old.into_iter(), &edited) };
            offers.extend(new.into_iter().chain(old).map(|name| exactly(index, name)));
        }
        Ok(offers)
    }
}

fn adds_a_test(witnesses: &[Witness]) -> bool {
    witnesses.iter().any(|Witness { base, head, .. }| {
        let old: BTreeSet<_> =
            base.iter().flat_map(|base| base.tests()).map(|test| placeless(&test.name)).collect();
        base.is_some() && head.run.tests().any(|test| !old.contains(placeless(&test.name)))
    })
}
