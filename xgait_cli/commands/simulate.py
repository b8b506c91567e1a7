"""`xgait simulate`: a simulated session, written faster than real time."""

from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def simulate(
    rig: Annotated[str, typer.Argument(help="A rig file, or the name of a bundled rig.")],
    plan: Annotated[Path, typer.Option(help="What to record.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The session. Running again resumes.")],
    seed: Annotated[
        int | None, typer.Option(help="Chooses the people and the room's details. [default: 0]")
    ] = None,
    jobs: Annotated[int | None, typer.Option(min=1, help="Processes. [default: all cores]")] = None,
    clocks: Annotated[
        bool, typer.Option(help="Record when each file starts. The published data set does not.")
    ] = True,
    second_person: Annotated[
        Literal["walker", "passer-by"] | None,
        typer.Option(help="Add someone who walks at the same time, or passes by first."),
    ] = None,
    motion: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="BVH or ASF/AMC walks, a subfolder for each user."),
    ] = None,
) -> None:
    """Write a simulated session with its ground truth, faster than real time."""
    from rigs import load_rig
    from sessions.plan import load_plan
    from xgait_cli.progress import progress_bar

    setup = load_rig(rig)
    trials = load_plan(plan, setup)

    from sim.offline import simulate_session
    from sim.second_person import LABEL

    if second_person:
        trials = trials.model_copy(update={"labels": trials.labels | {LABEL: second_person}})
    with progress_bar("Simulating") as progress:
        outcome = simulate_session(
            setup,
            trials,
            out,
            seed=seed,
            jobs=jobs,
            clocks=clocks,
            motion=motion,
            progress=progress,
        )
    there = f", already there: {outcome.already_there}" if outcome.already_there else ""
    print(f"Simulated trials in {out}: {outcome.rendered} ({outcome.simulated_s:.0f} s){there}.")
    if outcome.without_walk:
        print(
            f"Left out {outcome.without_walk} trials, since their people have no more recorded "
            "walks and none is used twice."
        )
