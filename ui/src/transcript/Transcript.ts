import { messageOf, sessionCommand } from "../engine/client";
import type { Event, LiveText, RunId, Stream, TranscriptPage, Update } from "../protocol";
import { Table } from "../state/store";
import { type Entry, EntryList } from "./entries";

const PAGE = 300;
/** Trimming leaves this many events, once there are twice as many. */
const KEPT_EVENTS = 4 * PAGE;
/** A terminal shows the end of its output, so only that much is held while it streams. */
const OUTPUT_TAIL = 16_000;
const PROSE = ["thinking", "text"] as const;
const ENDS_PROSE = new Set(["replied", "retry_scheduled", "charged", "status_changed"]);

export const outputKey = (call: string) => `output/${call}`;
const streamKey = (stream: Stream) => (stream.type === "output" ? outputKey(stream.call) : stream.type);

/** The loaded end of one run's events, kept current from the feed. */
export class Transcript {
  /** What is streaming, by `text`, `thinking` or `outputKey`. Rows subscribe here, so a delta redraws one row. */
  readonly live = new Table<LiveText>();
  loaded = false;
  hasEarlier = false;
  error: string | undefined;

  #events: Event[] = [];
  #list = this.#newList();
  /** Updates that arrive while the newest page loads, to be applied after it. */
  #held: Update[] | undefined;
  #liveAtLoad: LiveText[] = [];
  #loadingEarlier = false;
  #generation = 0;
  /** The number that each reply had while it streamed, by its event. */
  #streamedTurns = new Map<number, number>();
  #nextTurn = 0;
  #expanding = new Set<number>();

  constructor(
    readonly run: RunId,
    private readonly onChange: () => void,
  ) {}

  entries(): Entry[] {
    const streaming = PROSE.filter((type) => this.live.get(type));
    return this.#list.entries.concat(
      streaming.map((type) => ({ type, key: `${this.#turnKey(this.#nextTurn)}/${type}` })),
    );
  }

  /** It holds all events, or as many as trimming would leave. */
  get isFull(): boolean {
    return this.#events.length >= KEPT_EVENTS || !this.hasEarlier;
  }

  /** Loads the newest page, and on a second call as far back as is shown already. */
  async load() {
    const generation = ++this.#generation;
    this.#held = [];
    const page = await this.#fetch(null, this.#events.length + PAGE);
    if (generation !== this.#generation) return;
    const held = this.#held;
    this.#held = undefined;
    if (page) {
      this.loaded = true;
      this.hasEarlier = page.has_earlier;
      this.#setEvents(page.events);
      this.#liveAtLoad = page.live;
      this.#restoreLive();
      for (const update of held) this.apply(update);
    }
    this.onChange();
  }

  async loadEarlier(limit = PAGE) {
    const [oldest] = this.#events;
    if (!oldest || !this.hasEarlier || this.#loadingEarlier || this.error) return;
    this.#loadingEarlier = true;
    const page = await this.#fetch(oldest.seq, limit);
    this.#loadingEarlier = false;
    if (page && this.#events[0]?.seq === oldest.seq) {
      this.#setEvents([...page.events, ...this.#events]);
      this.hasEarlier = page.has_earlier;
    }
    this.onChange();
  }

  /** Replaces a clipped event with the whole one. */
  async expand({ session, seq, clipped }: Event) {
    if (!clipped || this.#expanding.has(seq)) return;
    this.#expanding.add(seq);
    const whole = await sessionCommand("Event", { session, seq }).finally(() => this.#expanding.delete(seq));
    this.#setEvents(this.#events.map((event) => (event.seq === seq ? whole : event)));
    this.onChange();
  }

  /** Lets go of old events, so that a run which is watched for hours takes no more memory. */
  trim() {
    if (this.#events.length <= 2 * KEPT_EVENTS) return;
    for (const { seq } of this.#events.slice(0, -KEPT_EVENTS)) this.#streamedTurns.delete(seq);
    this.#setEvents(this.#events.slice(-KEPT_EVENTS));
    this.hasEarlier = true;
    this.onChange();
  }

  apply(update: Update) {
    if (this.#held) this.#held.push(update);
    else if (!this.loaded) return;
    else if (update.type === "delta") this.#addDelta(update.delta);
    else if (update.type === "event") this.#addEvent(update.event);
  }

  #addDelta(delta: LiveText) {
    const key = streamKey(delta.stream);
    const known = this.live.get(key);
    if (known && delta.piece <= known.piece) return;
    const text = (known?.text ?? "") + delta.text;
    const isOutput = delta.stream.type === "output";
    this.live.set(key, { ...delta, text: isOutput ? text.slice(-OUTPUT_TAIL) : text });
    if (!known && !isOutput) this.onChange();
  }

  #addEvent(event: Event) {
    const { body, seq } = event;
    if (seq <= (this.#events.at(-1)?.seq ?? 0)) {
      // The feed is behind the page, so the deltas that came before this event were older than the page too.
      this.#restoreLive();
    } else {
      this.#events.push(event);
      this.#liveAtLoad = [];
      if (body.type === "replied") this.#streamedTurns.set(seq, this.#nextTurn++);
      this.#list.add(event);
      if (body.type === "tool_finished") this.live.set(outputKey(body.call), undefined);
      if (ENDS_PROSE.has(body.type)) for (const type of PROSE) this.live.set(type, undefined);
      if (body.type === "rewound") void this.load();
    }
    this.onChange();
  }

  #restoreLive() {
    for (const [key] of [...this.live.entries()]) this.live.set(key, undefined);
    for (const live of this.#liveAtLoad) this.live.set(streamKey(live.stream), live);
  }

  async #fetch(before: number | null, limit: number): Promise<TranscriptPage | undefined> {
    this.error = undefined;
    try {
      return await sessionCommand("Transcript", { run: this.run, before, limit });
    } catch (error) {
      this.error = messageOf(error);
    }
  }

  #setEvents(events: Event[]) {
    this.#events = events;
    this.#list = this.#newList();
    for (const event of events) this.#list.add(event);
  }

  #newList() {
    return new EntryList(({ seq }) => this.#turnKey(this.#streamedTurns.get(seq) ?? -seq));
  }

  #turnKey(turn: number) {
    return `${this.run}/turn/${turn}`;
  }
}
