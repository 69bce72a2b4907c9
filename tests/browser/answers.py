"""A script for every page, with which a test knows and controls when the daemon's answers come."""

# `unsettled` counts the requests and the inputs whose results are not on the screen yet. That takes
# three frames: one each to lay a part out, to measure it, and to draw it or ask for its data.
# A POST is not counted, because it lasts as long as the work that it starts.
WATCH = """lateMs => {
    window.unsettled = 0;
    const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    const count = work => {
        unsettled++;
        Promise.allSettled([work]).then(frame).then(frame).then(frame).then(() => unsettled--);
        return work;
    };
    const inputs = "DOMContentLoaded hashchange resize scroll click pointerup keydown change";
    for (const type of inputs.split(" ")) addEventListener(type, () => count(), true);

    const [send, {json}] = [fetch, Response.prototype];
    const late = () => new Promise(done => setTimeout(done, Math.random() < 1 / 3 ? lateMs : 0));
    Response.prototype.json = function () { return count(json.call(this)); };
    window.fetch = (url, options) => {
        const answer = send(url, options), hold = window.hold;
        if (hold && url.split("?")[0] == `api/v1/${hold.route}`)
            return answer.finally(() => hold.released);
        return options?.method == "POST" ? answer.finally(late) : count(answer.finally(late));
    };
}"""

HOLD = """window.hold = {route: arguments[0]};
    hold.released = new Promise(release => hold.release = release)"""

RELEASE = "hold.release(); window.hold = undefined"


def watch_answers(driver, late_ms):
    """A third of the answers come `late_ms` late, so that they arrive in any order."""
    source = f"({WATCH})({late_ms})"
    driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": source})
