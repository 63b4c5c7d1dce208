import "./styles.css";
import { createRoot } from "react-dom/client";
import { App } from "./app/App";
import { messageOf } from "./engine/client";
import { settings } from "./state/project";
import { connect } from "./state/sync";
import { common } from "./text/strings";

const page = document.documentElement;
page.lang = common.locale;
settings.subscribe(() => {
  page.dataset.theme = settings.get()?.theme;
});

const root = createRoot(document.getElementById("root") as HTMLElement);
connect().then(
  () => root.render(<App />),
  (error) => root.render(<App failure={messageOf(error)} />),
);
