import "./theme.css";
import "./base.css";
import { render } from "preact";
import { App } from "./App";
import { dispatchKey } from "./keys";
import { poll } from "./poll";
import { startTheme } from "./theme";
import { startUrl } from "./url";

startTheme();
startUrl();
addEventListener("keydown", dispatchKey);
void poll();
render(<App />, document.getElementById("app") ?? document.body);
