// Keys. One that is pressed while a view loads is meant for that view, so it waits for it.

const listeners = [];
let pressed = Promise.resolve();
let loading = null;

export function holdKeysUntil(loaded) {
  loading = loaded;
  loaded.finally(() => loading === loaded && (loading = null));
}

/** `actions()` gives those that apply at the moment, each with its `key` and its `run`. */
export const listenForKeys = (actions) => listeners.push(actions);

const actionFor = (key) => listeners.flatMap((actions) => actions()).find((action) => action.key === key);

/** For buttons too, so that each of several quick presses counts. */
export function pressKey(key) {
  pressed = pressed.then(() => loading).then(() => actionFor(key)?.run()).catch(reportError);
}

addEventListener("keydown", (event) => {
  const typing = event.target.matches("select, input:not([type=checkbox])");
  const key = event.key === "=" ? "+" : event.key.toLowerCase();
  if (event.repeat && loading && key === "enter") event.preventDefault();
  if (typing || event.ctrlKey || event.metaKey || event.altKey || !actionFor(key)) return;
  event.preventDefault();
  if (!(event.repeat && loading)) pressKey(key);
});
