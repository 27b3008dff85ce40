//! Keeping several calls going: sending those that have room, and recording those that finish.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::abortable;

use super::check::CheckedCall;
use super::in_flight::{Delivery, InFlight};
use super::request::Replies;
use super::scheduler::{Canceller, Scheduler, SentCall};
use super::send::{Finished, Settled};
use super::{Gate, OpenCall};
use crate::base::outcome::Stop;
use crate::journal::Tape;

impl Gate {
    pub(super) fn scheduler(&mut self) -> &mut Scheduler {
        self.scheduler.get_or_insert_default()
    }

    /// The calls that are out, for a driver to poll while the guest makes no host call.
    pub fn in_flight(&mut self) -> InFlight {
        self.scheduler().in_flight.clone()
    }

    /// Sends the calls of one message in order, beside any started calls, and waits for them all.
    pub(super) async fn send_together(
        &mut self,
        tape: &mut Tape,
        calls: Vec<(OpenCall, CheckedCall)>,
        replies: &mut Replies,
    ) -> Result<(), Stop> {
        let scheduler = self.scheduler();
        (scheduler.batch, scheduler.batch_replies) = (calls.into(), std::mem::take(replies));
        self.wait_until(tape, None, |calls| calls.batch_replies.is_complete()).await?;
        *replies = std::mem::take(&mut self.scheduler().batch_replies);
        Ok(())
    }

    /// Keeps the calls going until `is_done` or the timeout. If one waits for someone, the run
    /// suspends: [`finish`](Self::finish) then lets the others end, and says what it waits for.
    pub(super) async fn wait_until(
        &mut self,
        tape: &mut Tape,
        timeout: Option<Duration>,
        is_done: impl Fn(&Scheduler) -> bool,
    ) -> Result<(), Stop> {
        self.drive(tape, timeout, move |calls| calls.must_suspend() || is_done(calls)).await?;
        if self.scheduler().must_suspend() { Err(Stop::Suspend(Vec::new())) } else { Ok(()) }
    }

    /// Keeps the calls going until `is_done` or the timeout.
    pub(super) async fn drive(
        &mut self,
        tape: &mut Tape,
        timeout: Option<Duration>,
        is_done: impl Fn(&Scheduler) -> bool,
    ) -> Result<(), Stop> {
        if tape.clock.is_virtual() {
            return self.drive_virtual(tape, timeout, is_done).await;
        }
        let mut timer = pin!(timeout.filter(|wait| !wait.is_zero()).map(tokio::time::sleep));
        poll_fn(move |context| {
            self.step(tape, context)?;
            if is_done(self.scheduler()) || timeout == Some(Duration::ZERO) {
                return Poll::Ready(Ok(()));
            }
            timer.as_mut().as_pin_mut().map_or(Poll::Pending, |timer| timer.poll(context).map(Ok))
        })
        .await
    }

    /// Keeps the calls going while the host waits for something else.
    pub(super) async fn alongside<T>(
        &mut self,
        tape: &mut Tape,
        work: impl Future<Output = T>,
    ) -> Result<T, Stop> {
        let (mut work, has_calls) =
            (pin!(work), self.has_started_calls() && !tape.clock.is_virtual());
        poll_fn(|context| {
            if has_calls {
                self.step(tape, context)?;
            }
            work.as_mut().poll(context).map(Ok)
        })
        .await
    }

    /// Records the answers that have come by now, and sends nothing new.
    pub(super) async fn record_answers(&mut self, tape: &mut Tape) -> Result<(), Stop> {
        if tape.clock.is_virtual() {
            let now = tape.clock.elapsed();
            while self.record_next_due(tape, Some(now)).await? {}
            return Ok(());
        }
        self.poll_calls().await;
        self.record_all_finished(tape)
    }

    /// Polls the calls once, which is also when a cancelled one's future is dropped.
    pub(super) async fn poll_calls(&mut self) {
        let in_flight = &self.scheduler().in_flight;
        let _ = poll_fn(|context| Poll::Ready(in_flight.poll(context))).await;
    }

    pub(super) fn record_all_finished(&mut self, tape: &mut Tape) -> Result<(), Stop> {
        while let Some(finished) = self.scheduler().in_flight.pop_finished()? {
            self.settle(tape, finished)?;
        }
        Ok(())
    }

    /// Does all that needs no waiting. Freeing every lane that is ready before any is filled lets
    /// the next intents share one sync.
    fn step(&mut self, tape: &mut Tape, context: &mut Context<'_>) -> Result<(), Stop> {
        loop {
            let _ = self.scheduler().in_flight.poll(context);
            self.record_all_finished(tape)?;
            if !self.fill_lanes(tape)? {
                return Ok(());
            }
        }
    }

    /// Virtual time jumps from one answer to the next, so the order depends on no real timing.
    async fn drive_virtual(
        &mut self,
        tape: &mut Tape,
        timeout: Option<Duration>,
        is_done: impl Fn(&Scheduler) -> bool,
    ) -> Result<(), Stop> {
        let deadline = timeout.map(|timeout| tape.clock.elapsed().saturating_add(timeout));
        loop {
            self.fill_lanes(tape)?;
            if is_done(self.scheduler()) {
                return Ok(());
            }
            if !self.record_next_due(tape, deadline).await? {
                return tape.clock.skip_to(deadline.unwrap_or_default());
            }
        }
    }

    /// Moves a virtual clock on to the next answer and records it, unless none is due by `deadline`.
    async fn record_next_due(
        &mut self,
        tape: &mut Tape,
        deadline: Option<Duration>,
    ) -> Result<bool, Stop> {
        let Scheduler { in_flight, due, .. } = self.scheduler();
        poll_fn(|context| in_flight.poll(context)).await;
        while let Some(finished) = in_flight.pop_finished()? {
            due.insert((finished.due(), finished.call.request.seq), finished);
        }
        let next = due.first_entry().filter(|next| deadline.is_none_or(|end| next.key().0 <= end));
        let Some(next) = next else { return Ok(false) };
        tape.clock.skip_to(next.key().0)?;
        let finished = next.remove();
        self.settle(tape, finished).map(|()| true)
    }

    /// Sends as many calls as there is room for, and says whether that was any.
    fn fill_lanes(&mut self, tape: &mut Tape) -> Result<bool, Stop> {
        let mut sent_any = false;
        while let Some((call, checked)) =
            self.scheduler.get_or_insert_default().next_to_send(&self.policy.limits)
        {
            let seq = call.request.seq;
            let is_started = self.scheduler().started.contains_key(&seq);
            let own = is_started.then(|| (self.cancel.child(), call.span.clone()));
            let token = own.as_ref().map_or(&self.cancel, |(token, _)| token).clone();
            let outgoing = self.record_intent(tape, call, checked, token)?;
            let (effect, needs_sync) = (outgoing.effect, self.needs_sync(outgoing.effect));
            let (delivery, canceller): (Delivery, _) = match own {
                Some((token, span)) => {
                    let (delivery, abort) = abortable(outgoing.deliver());
                    (delivery.map(Result::ok).boxed(), Some(Canceller { abort, token, span }))
                }
                None => (outgoing.deliver().map(Some).boxed(), None),
            };
            let scheduler = self.scheduler();
            scheduler.sent.insert(seq, SentCall { effect, canceller });
            if needs_sync {
                scheduler.in_flight.push_after_sync(delivery, || tape.sync().boxed());
            } else {
                scheduler.in_flight.push(delivery);
            }
            sent_any = true;
        }
        Ok(sent_any)
    }

    /// Records a finished call, and puts its reply where the guest will find it.
    fn settle(&mut self, tape: &mut Tape, finished: Finished) -> Result<(), Stop> {
        let seq = finished.call.request.seq;
        self.scheduler().sent.remove(&seq);
        let settled = self.record_finished(tape, finished)?;
        let scheduler = self.scheduler.get_or_insert_default();
        match settled {
            Settled::Replied(reply) if scheduler.started.contains_key(&seq) => {
                scheduler.keep_reply(seq, reply)
            }
            Settled::Replied(reply) => {
                scheduler.batch_replies.put(seq, reply, &self.policy.limits)?
            }
            Settled::Waits(held) => {
                let (mut call, waiting) = *held;
                call.earlier.sent = false;
                scheduler.hold(call, waiting);
                return Ok(());
            }
        }
        tape.check_size()
    }
}
