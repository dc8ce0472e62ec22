"""The suites, one command each."""

from cyclopts import App

from experiments.benchmarks import (
    advice,
    bbob,
    fits,
    fronts,
    importance,
    kills,
    mixint,
    niching,
    noisy,
    overhead,
    real,
    rugged,
    scale,
    small,
    tune,
)
from islands.errors import InputError

app = App(name="python -m experiments.benchmarks", help="Measure islands beside its peers.")
app.command(bbob.run, name="bbob")
app.command(small.run, name="small")
app.command(real.run, name="real")
app.command(rugged.run, name="rugged")
app.command(fits.run, name="fits")
app.command(fronts.run, name="fronts")
app.command(fronts.coverage, name="front-coverage")
app.command(fronts.references, name="best-fronts")
app.command(mixint.run, name="mixint")
app.command(noisy.run, name="noisy")
app.command(niching.run, name="niching")
app.command(tune.run, name="tune")
app.command(advice.run, name="advice")
app.command(importance.indices, name="importance")
app.command(importance.ranges, name="ranges")
app.command(kills.run, name="kills")
app.command(overhead.inline, name="overhead")
app.command(overhead.front, name="front-overhead")
app.command(overhead.throughput, name="throughput")
app.command(overhead.start_up, name="start-up")
app.command(overhead.growth, name="growth")
app.command(scale.on_ray, name="on-ray")
app.command(scale.feeding, name="feeding")
app.command(scale.simulated, name="many-workers")

if __name__ == "__main__":
    try:
        app()
    except InputError as error:
        app.error_console.print(f"error: {error}", markup=False)
        raise SystemExit(2) from None
