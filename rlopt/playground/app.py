# /// script
# [tool.marimo.display]
# theme = "system"
# ///
"""The page, as a marimo notebook: a cell runs again when a control that it reads has changed."""

from typing import Any

import marimo

app = marimo.App(width="full", app_title="rlopt playground", css_file="page.css")


@app.cell
def _() -> Any:
    import marimo as mo

    from rlopt.playground import controls
    from rlopt.playground.screen import Screen
    from rlopt.playground.updater import ViewUpdater

    screen = Screen()
    updater = ViewUpdater(lambda view: setattr(screen, "view", view))
    mo.Thread(
        target=lambda: updater.run(lambda: mo.current_thread().should_exit), daemon=True
    ).start()
    shown = mo.ui.anywidget(screen).text
    picked, pick = mo.state(None)
    screen.observe(lambda change: pick(change["new"]), "start")
    scene = mo.ui.dropdown(controls.SCENES, "A ravine", label="scene", allow_select_none=False)
    return controls, updater, mo, pick, picked, scene, shown


@app.cell
def _(controls: Any, mo: Any, scene: Any) -> Any:
    view = mo.ui.radio(["Race", "Train"], scene.value["view"], inline=True)
    _first = scene.value.get("landscape", "ravine")
    landscape = mo.ui.dropdown(
        list(controls.LANDSCAPES), _first, label="landscape", allow_select_none=False
    )
    train = controls.train_controls(scene.value)
    compare = mo.ui.run_button(label="Run the fair comparison")
    return compare, landscape, train, view


@app.cell
def _(controls: Any, landscape: Any, pick: Any, scene: Any) -> Any:
    race = controls.race_controls(scene.value, landscape.value)
    pick(None)
    return (race,)


@app.cell
def _(
    compare: Any,
    controls: Any,
    landscape: Any,
    mo: Any,
    race: Any,
    scene: Any,
    shown: Any,
    train: Any,
    view: Any,
) -> Any:
    _first = scene.value.get("landscape", landscape.value)
    _side = (
        controls.race_panel(landscape, race)
        if view.value == "Race"
        else controls.train_panel(train, compare)
    )
    _here = (view.value, landscape.value) == (scene.value["view"], _first)
    _say = scene.value["say"] if _here else ""
    mo.Html(
        f'<header><h1>rlopt playground</h1>{view}{scene}</header><p class="say">{_say}</p>'
        f'<div class="page"><aside>{_side}</aside><section>{shown}</section></div>'
    )


@app.cell
def _(
    compare: Any,
    controls: Any,
    updater: Any,
    landscape: Any,
    picked: Any,
    race: Any,
    train: Any,
    view: Any,
) -> Any:
    if view.value == "Race":
        _start = picked() or controls.LANDSCAPES[landscape.value]["start"]
        updater.ask(controls.race_request(landscape.value, race.value, _start))
    else:
        updater.ask(controls.train_request(train.value, compare.value))


if __name__ == "__main__":
    app.run()
