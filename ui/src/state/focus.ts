import { Cell } from "./store";

/** Set until a composer has taken the focus, so it may be asked for before that composer is drawn. */
export const composerWantsFocus = new Cell(true);

export const focusComposer = () => composerWantsFocus.set(true);

/** Counts the messages that the user has sent, so that a conversation can go to its end for each. */
export const messagesSent = new Cell(0);
