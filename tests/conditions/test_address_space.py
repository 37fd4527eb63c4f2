"""Many sources at once, under a cap on address space. `make test-limits` has the large inputs."""

import threading

from tests.fakes.programs import capped, linux_only


@linux_only
def test_forty_healthy_sources_work_under_512_mb(real, open_source):
    feed, folder, mail = map(open_source, ("feed", "files", "mail"))
    whens = [feed.when(url=f"{feed.server.url}/{number}") for number in range(30)]
    whens += [mail.when(**{"from": f"a{number}.example"}) for number in range(5)]
    whens += [folder.when(path=f"扫描 件/*.{number}") for number in range(5)]
    fields = "interval: never, run: AGENT, when"
    real.write("".join(f"- {{name: t{n}, {fields}: {{{one}}}}}\n" for n, one in enumerate(whens)))
    # No feed is answered until all have been asked for, so that their checks are alive together.
    together = threading.Barrier(30, timeout=60)
    feed.server.answer = lambda request: (together.wait(), feed.answer(request))[1]
    folder.add("a.0")
    said = real.installed("--wait", preexec_fn=capped)
    assert (said.returncode, said.stderr, len(real.agent_runs("t35"))) == (0, "", 1)
