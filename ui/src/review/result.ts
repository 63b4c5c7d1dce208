// The parts of an inbox result, in one chunk.
export { Actions } from "./Actions";
export { Detail } from "./Detail";
export { Evidence } from "./Evidence";
