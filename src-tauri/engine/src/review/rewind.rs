//! What a rewind does to a session: its conversations, mail, team and to-do list.

use banyan_agent::Services;
use banyan_protocol::{
    Content, Event, EventBody, EventKind, Failure, Mail, RunId, RunSummary, Sender, SessionId, TeamEvent, TeamState,
    Text, Todo, ToolDetail,
    review::{ReviewEvent, Rewind, RewindPoint, UndoId},
    rewound_ranges, texts,
};
use std::{
    collections::{HashMap, HashSet},
    ops::RangeInclusive,
};

const PREVIEW_CHARS: usize = 2000;
const FILES_REWOUND: &str = "The user has since rewound the session. That may have undone some of these changes.";

/// The events that rewinds have taken out of one run's history.
struct Gone(Vec<RangeInclusive<u64>>);

impl Gone {
    fn has(&self, seq: u64) -> bool {
        self.0.iter().any(|range| range.contains(&seq))
    }

    /// As it will be after one more rewind, to `to`.
    fn after(events: &[Event], to: u64) -> Self {
        let earlier = rewound_ranges(&events[..events.partition_point(|event| event.seq < to)]);
        Self(earlier.into_iter().chain([to..=u64::MAX]).collect())
    }
}

/// Oldest first.
pub(crate) async fn points(services: &Services, session: &SessionId) -> Result<Vec<RewindPoint>, Failure> {
    services.store.flush().await;
    let lead = services.sessions.stored_session(session).await?.lead;
    let events = services.store.events_of_kinds(&lead, &[EventKind::MailRead, EventKind::Rewound]).await?;
    let gone = Gone(rewound_ranges(&events));
    let points = events.into_iter().filter(|event| !gone.has(event.seq)).filter_map(|event| match event.body {
        EventBody::MailRead { mail, .. } if mail.from == Sender::User => {
            let text = Content::joined(&mail.content).chars().take(PREVIEW_CHARS).collect();
            Some(RewindPoint { seq: event.seq, at: event.at, text })
        }
        _ => None,
    });
    Ok(points.collect())
}

/// What `lead.review.rewind` has been, oldest first.
pub(crate) async fn history(services: &Services, session: &SessionId) -> Result<Vec<Option<Rewind>>, Failure> {
    let lead = services.sessions.run_summary(&services.sessions.stored_session(session).await?.lead).await?;
    let events = services.store.events_of_kinds(&lead.id, &[EventKind::Review]).await?;
    let rewinds = events.into_iter().filter_map(|event| match event.body {
        EventBody::Review { event: ReviewEvent::Rewound { rewind } } => Some(rewind),
        _ => None,
    });
    Ok(rewinds.collect())
}

/// The undos that were rewinds.
pub(crate) async fn ids(services: &Services, session: &SessionId) -> Result<Vec<UndoId>, Failure> {
    Ok(history(services, session).await?.iter().flatten().map(|rewind| rewind.id).collect())
}

/// Whether nothing has been said since, so that the conversation before the rewind can return.
pub(crate) async fn is_last_word(services: &Services, session: &SessionId, rewind: Rewind) -> Result<bool, Failure> {
    let lead = services.sessions.stored_session(session).await?.lead;
    let gone = Gone(rewound_ranges(&services.store.events_of_kinds(&lead, &[EventKind::Rewound]).await?));
    Ok(rewind.seq > 0 && !gone.has(rewind.seq) && points(services, session).await?.iter().all(|it| it.seq < rewind.seq))
}

struct Life {
    run: RunSummary,
    events: Vec<Event>,
    /// The events with which it began to work, for the first time or again.
    wakes: Vec<u64>,
}

impl Life {
    async fn load(services: &Services, run: RunSummary) -> Result<Self, Failure> {
        let kinds =
            [EventKind::StatusChanged, EventKind::MailPosted, EventKind::MailRead, EventKind::Rewound, EventKind::Team];
        let events = services.store.events_of_kinds(&run.id, &kinds).await?;
        let (mut wakes, mut is_idle) = (Vec::new(), true);
        for event in &events {
            if let EventBody::StatusChanged { status, .. } = event.body {
                wakes.extend((is_idle && !status.is_finished()).then_some(event.seq));
                is_idle = status.is_finished();
            }
        }
        Ok(Self { run, events, wakes })
    }

    fn posted(&self) -> impl DoubleEndedIterator<Item = (u64, &Mail)> {
        self.events.iter().filter_map(|event| match &event.body {
            EventBody::MailPosted { mail } => Some((event.seq, mail)),
            _ => None,
        })
    }
}

fn sender(mail: &Mail) -> Option<&RunId> {
    match &mail.from {
        Sender::Agent { run, .. } | Sender::Result { run, .. } => Some(run),
        Sender::User | Sender::Task => None,
    }
}

struct Lives(HashMap<RunId, Life>);

impl Lives {
    /// The moment in the lead's conversation that led to what `run` did at `seq`.
    fn origin<'a>(&'a self, mut run: &'a RunId, mut seq: u64) -> u64 {
        while let Some(life) = self.0.get(run)
            && let Some(parent) = &life.run.identity.parent
            && let Some(index) = life.wakes.iter().rposition(|wake| *wake <= seq)
        {
            let wake = life.wakes[index];
            (run, seq) = match life.posted().rfind(|(posted, _)| *posted < wake).filter(|_| index > 0) {
                None => (parent, wake),
                Some((posted, mail)) => match sender(mail) {
                    Some(sender) => (sender, posted),
                    None => return wake,
                },
            };
        }
        seq
    }

    /// Makes the mailbox hold what agents sent for a reason that still stands, and the run no longer remembers.
    fn mend_mailbox(&self, life: &Life, forgotten: &Gone, gone: &Gone) -> Vec<EventBody> {
        let read = life.events.iter().filter(|event| !forgotten.has(event.seq)).filter_map(|event| match &event.body {
            EventBody::MailRead { mail, .. } => Some(&mail.id),
            _ => None,
        });
        let (read, mut met, mut events): (HashSet<_>, _, _) = (read.collect(), HashSet::new(), Vec::new());
        for (posted, mail) in life.posted().filter(|(_, mail)| met.insert(&mail.id)) {
            let Some(sender) = sender(mail) else { continue };
            let is_due = !read.contains(&mail.id) && !gone.has(self.origin(sender, posted));
            let is_waiting = life.run.mailbox.iter().any(|waiting| waiting.id == mail.id);
            if is_waiting && !is_due {
                events.push(EventBody::MailWithdrawn { id: mail.id.clone() });
            } else if is_due && !is_waiting {
                let wrote_in_place = |life: &Life| !life.run.is_isolated() && !life.run.files_changed.is_empty();
                let mut mail = mail.clone();
                if gone.has(posted) && self.0.get(sender).is_some_and(wrote_in_place) {
                    mail.content.push(Content::text(FILES_REWOUND));
                }
                events.push(EventBody::MailPosted { mail });
            }
        }
        events
    }
}

/// The events that put a session back to just before one of its events.
pub(crate) struct Cut {
    /// The lead's `rewound` event is the first.
    pub events: Vec<(RunId, EventBody)>,
    /// Sentences on what stays as it is.
    pub remarks: Vec<Text>,
}

/// `to` is a message of the user, or with `takes_back` the event of a rewind.
pub(crate) async fn plan(services: &Services, session: &SessionId, to: u64, takes_back: bool) -> Result<Cut, Failure> {
    let (lead, mut lives, mut order) =
        (services.sessions.stored_session(session).await?.lead, HashMap::new(), Vec::new());
    for run in services.store.runs(session).await? {
        order.push(run.id.clone());
        lives.insert(run.id.clone(), Life::load(services, run).await?);
    }
    let lives = Lives(lives);
    let gone = Gone::after(&lives.0[&lead].events, to);
    let mut cut = Cut { events: Vec::new(), remarks: Vec::new() };
    for life in order.iter().map(|run| &lives.0[run]).filter(|life| life.run.policy().has_history) {
        let Life { run, events, wakes } = life;
        let mut later = wakes.iter().copied().filter(|wake| *wake >= to);
        let own_cut = if run.id == lead {
            Some(to)
        } else if takes_back {
            let was_cut = events.iter().any(|event| event.seq >= to && matches!(event.body, EventBody::Rewound { .. }));
            (was_cut && later.next().is_none()).then_some(to)
        } else {
            later.find(|wake| gone.has(lives.origin(&run.id, *wake)))
        };
        let Some(own_cut) = own_cut else { continue };
        // A run that began after that point is no longer known to the lead.
        let is_new = run.id != lead && wakes.first() == Some(&own_cut);
        if run.is_isolated() && run.id != lead {
            let remark = texts::keeps_copy(run.name(), &run.id);
            cut.remarks.extend((!is_new || run.review.awaits_review()).then_some(remark));
        } else if !is_new {
            let forgotten = Gone::after(events, own_cut);
            let mut bodies = vec![EventBody::Rewound { to: own_cut }];
            bodies.extend(lives.mend_mailbox(life, &forgotten, &gone));
            let (team, todos) = (team(events, &forgotten), todos(services, &run.id, &forgotten).await?);
            bodies.extend((team != run.team).then_some(EventBody::Team { event: TeamEvent::Restored { team } }));
            let is_changed = todos != run.todos;
            bodies.extend(is_changed.then_some(EventBody::Review { event: ReviewEvent::TodosRestored { todos } }));
            cut.events.extend(bodies.into_iter().map(|body| (run.id.clone(), body)));
        }
    }
    Ok(cut)
}

fn team(events: &[Event], forgotten: &Gone) -> TeamState {
    let mut team = TeamState::default();
    for event in events.iter().filter(|event| !forgotten.has(event.seq)) {
        if let EventBody::Team { event } = &event.body {
            team.apply(event);
        }
    }
    team
}

async fn todos(services: &Services, run: &RunId, forgotten: &Gone) -> Result<Vec<Todo>, Failure> {
    let results = services.store.events_of_kinds(run, &[EventKind::ToolFinished]).await?;
    let mut remembered = results.into_iter().rev().filter(|event| !forgotten.has(event.seq));
    let latest = remembered.find_map(|event| match event.body {
        EventBody::ToolFinished { output, .. } => match output.detail {
            Some(ToolDetail::Todos { todos }) => Some(todos),
            _ => None,
        },
        _ => None,
    });
    Ok(latest.unwrap_or_default())
}
