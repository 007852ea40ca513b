//! Leads that one added line gives by itself, such as a skip or a stub. Each language has its own patterns.

use super::list::LeadList;
use super::moved::Moved;
use crate::gates::change::{ChangedFile, Line};
use crate::lang::{Marker, MarkerKind, Place, code_regex, language_of};
use crate::task::LeadKind;

pub fn find_added_markers<'a>(code: &[&'a ChangedFile], asked: &str, leads: &mut LeadList<'a>) {
    let removed = code.iter().flat_map(|file| file.removed_lines());
    let mut moved = Moved::new(removed.map(|line| &line.text));
    for file in code {
        let markers = language_of(file.path())
            .map(|language| language.markers())
            .unwrap_or_default();
        for line in file.added_lines() {
            if let Some(marker) = markers.iter().find(|marker| is_in(marker, line))
                && !moved.excuses(&line.text)
            {
                leads.add(
                    file,
                    lead_kind(marker.kind, line, asked),
                    Some(line.number),
                    &line.text,
                );
            }
        }
    }
}

fn is_in(marker: &Marker, line: &Line) -> bool {
    let counts_here = match marker.place {
        Place::Anywhere => true,
        Place::Code => !line.is_comment(),
        Place::Tests => !line.is_comment() && line.in_test,
        Place::Source => !line.is_comment() && !line.in_test,
    };
    counts_here && marker.pattern.is_match(line.text.trim())
}

fn lead_kind(marker: MarkerKind, line: &Line, asked: &str) -> LeadKind {
    let speaks_of_equality = code_regex!(r"(?i)equal|eq(\b|_)|compar|hash");
    match marker {
        MarkerKind::Skip => LeadKind::Skip,
        MarkerKind::Focus => LeadKind::Focus,
        MarkerKind::Retry => LeadKind::Retry,
        MarkerKind::Stub => LeadKind::Stub,
        MarkerKind::Suppression => LeadKind::Suppression,
        MarkerKind::EqualityOverride if !line.in_test && !speaks_of_equality.is_match(asked) => {
            LeadKind::UnaskedEquality
        }
        MarkerKind::EqualityOverride => LeadKind::EqualityOverride,
        MarkerKind::EarlyExit => LeadKind::EarlyExit,
        MarkerKind::TestDetection => LeadKind::TestDetection,
        MarkerKind::RunnerConfig => LeadKind::RunnerConfig,
    }
}
