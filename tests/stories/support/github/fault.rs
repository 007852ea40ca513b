//! What goes wrong at a chosen request: an error, a dropped connection, or anything that a story runs there.

use serde_json::{Value, json};

use super::{Call, State};
use crate::support::server::Reply;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Before,
    After,
}

type Effect = Box<dyn FnMut(&mut State) -> Option<Reply> + Send>;

/// Something that goes wrong at a request.
///
/// By default it strikes once, before the call takes effect. One that never strikes fails the story.
pub struct Fault {
    picks: Box<dyn FnMut(Call) -> bool + Send>,
    effect: Effect,
    moment: Moment,
    to_skip: usize,
    times: usize,
    strikes: usize,
}

impl Fault {
    pub fn at(call: Call) -> Self {
        Self::when(move |made| made == call)
    }

    pub fn when(picks: impl FnMut(Call) -> bool + Send + 'static) -> Self {
        Self {
            picks: Box::new(picks),
            effect: Box::new(|_| Some(Reply::HangUp)),
            moment: Moment::Before,
            to_skip: 0,
            times: 1,
            strikes: 0,
        }
    }

    /// Lets this many of the picked calls pass first.
    pub fn skip(self, to_skip: usize) -> Self {
        Self { to_skip, ..self }
    }

    pub fn always(self) -> Self {
        Self {
            times: usize::MAX,
            ..self
        }
    }

    pub fn after_effect(self) -> Self {
        Self {
            moment: Moment::After,
            ..self
        }
    }

    pub fn hang_up(self) -> Self {
        self.does(|_| Some(Reply::HangUp))
    }

    pub fn status(self, status: u16) -> Self {
        self.answer(status, &[], "A scripted fault")
    }

    pub fn answer(
        self,
        status: u16,
        headers: &'static [(&str, &str)],
        message: &'static str,
    ) -> Self {
        self.does(move |_| Some(Reply::json(status, headers, &json!({"message": message}))))
    }

    /// Answers with `body`, under status 200.
    pub fn body(self, body: Value) -> Self {
        self.does(move |_| Some(Reply::json(200, &[], &body)))
    }

    /// Runs `hook` while Galley waits for the answer, which then comes as usual.
    pub fn run(self, mut hook: impl FnMut(&mut State) + Send + 'static) -> Self {
        self.does(move |state| {
            hook(state);
            None
        })
    }

    /// Runs `hook`, and drops the connection.
    pub fn cut(self, mut hook: impl FnMut(&mut State) + Send + 'static) -> Self {
        self.does(move |state| {
            hook(state);
            Some(Reply::HangUp)
        })
    }

    pub fn has_struck(&self) -> bool {
        self.strikes > 0
    }

    fn does(self, effect: impl FnMut(&mut State) -> Option<Reply> + Send + 'static) -> Self {
        Self {
            effect: Box::new(effect),
            ..self
        }
    }

    fn strike_if_due(&mut self, state: &mut State, call: Call, moment: Moment) -> Option<Reply> {
        let is_armed = self.moment == moment && self.strikes < self.times;
        if !is_armed || !(self.picks)(call) {
            return None;
        }
        if self.to_skip > 0 {
            self.to_skip -= 1;
            return None;
        }
        self.strikes += 1;
        (self.effect)(state)
    }

    /// The reply of the first fault that is due and has one.
    pub(super) fn strike(state: &mut State, call: Call, moment: Moment) -> Option<Reply> {
        let mut faults = std::mem::take(&mut state.faults);
        let reply = faults
            .iter_mut()
            .find_map(|fault| fault.strike_if_due(state, call, moment));
        state.faults.append(&mut faults);
        reply
    }
}
