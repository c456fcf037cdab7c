// Keys. One that is pressed while a view loads is meant for that view, so it waits for it.

let pressed = Promise.resolve();
let loading = null;

export function holdKeysUntil(loaded) {
  loading = loaded;
  loaded.finally(() => loading === loaded && (loading = null));
}

/** `actions()` gives those that apply at the moment, each with its `key` and its `run`. */
export function listenForKeys(actions) {
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("select, input:not([type=checkbox])");
    const key = event.key === "=" ? "+" : event.key.toLowerCase();
    const action = () => actions().find((candidate) => candidate.key === key);
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !action()) return;
    event.preventDefault();
    if (event.repeat && loading) return;
    pressed = pressed.then(() => loading).then(() => action()?.run()).catch(reportError);
  });
}
