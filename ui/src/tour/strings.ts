import { catalogue } from "../text/catalogue";
import { zh } from "./zh";

const english = {
  take: "Take the tour",
  offer: "No key needed: a sample project, with scripted model replies.",
  tour: "Tour",
  label: "Tour · scripted replies",
  end: "End tour",
  sendTask: "Send the task",
  openInbox: "Open the inbox",
  steps: {
    task: {
      title: "A throwaway project with a bug",
      text: "No model is called here: its replies are scripted. The tools, the files and the review are real.",
    },
    tree: {
      title: "The lead delegates",
      text: "Every agent gets a row in the tree on the right. Select one to read what it does.",
    },
    approval: {
      title: "An agent needs your approval",
      text: "The request is in the conversation and in the inbox. If you allow the command, it really runs.",
    },
    tray: {
      title: "Two coders attempt the same fix",
      text: "Each has its own copy of the project. When it finishes, Banyan itself runs the project's check, sh test.sh.",
    },
    review: {
      title: "Compare the attempts",
      text: "Both say that the tests pass, but one only weakened the test. Nothing reaches the project until you accept it.",
    },
    done: {
      title: "That is the tour",
      text: "What you accepted can still be undone. Ending the tour deletes this project and its sessions.",
    },
  },
};

export type Strings = typeof english;
export const t = catalogue(english, { zh });
