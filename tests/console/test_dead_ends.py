"""A refusal is in plain words, and a control leads on from it."""

import ast
import re

from playwright.sync_api import expect

from tests.console.test_edit import add, box, button, confirm, declared
from tests.jobs.support import push, running_worker, write_queue
from tests.support import ROOT

JARGON = re.compile(r"(?<![\w-])--[a-z]|\b[a-z_]+=(?!=)|max_affected|`kvclass|run kvclass|\bPUT\b")
# Where the refusals and warnings of the routes that the console uses are worded.
WORDED_IN = (
    "changes/*.py", "pending/*.py", "inheritance/*.py", "fleet/exposure.py",
    "formats/host_table.py", "formats/xlsx_reading.py", "web/routes/tokens.py",
    "web/routes/jobs/queues.py",
)  # fmt: skip


def messages():
    for path in (path for glob in WORDED_IN for path in (ROOT / "kvclass").glob(glob)):
        passed = set()
        for node in ast.walk(ast.parse(path.read_text())):
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if is_docstring or getattr(getattr(node, "func", None), "id", "") in ("Param", "told"):
                passed.update(ast.walk(node))
            if node not in passed and isinstance(node, ast.JoinedStr | ast.Constant):
                parts = getattr(node, "values", [node])
                passed.update(parts)
                text = "".join(
                    str(it.value) if isinstance(it, ast.Constant) else "7" for it in parts
                )
                if text.count(" ") > 2 and JARGON.search(text):
                    yield text


def test_no_message_speaks_of_flags_or_parameters(console, gateway):
    said = list(messages())
    assert len(said) > 20
    shown = console(gateway).evaluate(
        """async (said) => {
            const { ApiError } = await import("./lib/api.js");
            return said.map((detail) => new ApiError(409, { detail }).message);
        }""",
        said,
    )
    assert [text for text in shown if JARGON.search(text)] == []


def test_a_refusal_that_advises_an_option_also_gives_it_as_a_member():
    advice = re.compile(r"add ((?:force|unchecked|allow_empty)=true|unknown=skip)")
    advised = [
        (found[1], ast.unparse(node))
        for path in (ROOT / "kvclass/changes").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Raise | ast.Return) and (found := advice.search(ast.unparse(node)))
    ]
    assert len(advised) > 10
    assert [code for option, code in advised if f"retry_with={option!r}" not in code] == []


def test_deleting_the_default_group_in_use(console, gateway):
    gateway.load({"node_id": "default", "kind": "group"}, {"node_id": "web1"})
    console.expect_status(409, "/node/default")
    page = console(gateway, "#/edit/default")
    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("they have no other parent")
    expect(page.get_by_role("dialog")).not_to_contain_text("force")
    confirm(page, "Go on anyway")
    confirm(page, "Delete")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert gateway.get("/node/default").status == 404


def test_a_class_that_looks_like_a_slip(console, gateway):
    gateway.load({"node_id": "web1", "class": ["role::web"]})
    console.expect_status(422, "/node/web1")
    page = console(gateway, "#/edit/web1")
    add(page, "class", "Role::Web")
    button(page, "Review and save").click()
    confirm(page, "Create the class Role::Web")
    page.get_by_role("button", name="Create", exact=True).click()
    confirm(page)
    page.wait_for_url("**/#/node/web1")
    assert "Role::Web" in declared(gateway, "web1")["class"]


def test_a_rollout_in_the_way_can_be_opened(console, gateway):
    hosts = ({"node_id": f"web{n}", "parent": ["web"]} for n in range(4))
    gateway.load({"node_id": "web", "kind": "group", "attribute": {"a": "1"}}, *hosts)
    change = gateway.patch("/node/web", {"attribute": {"a": "2"}}, stages="1").ok()["change_id"]
    console.expect_status(409, "/node/web")
    page = console(gateway, "#/edit/web")
    box(page, "a").fill("3")
    button(page, "Review and save").click()
    link = page.get_by_role("link", name="Open that change")
    expect(link).to_have_attribute("href", f"#/changes/{change}")
    expect(page.get_by_role("alert")).not_to_contain_text("override")


def test_a_double_click_a_toast_and_a_new_form(console, gateway):
    gateway.load({"node_id": "web1"})
    page = console(gateway, "#/node/web1")
    page.get_by_role("link", name="Edit").click()
    button(page, "Delete").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    box(page, "Description").fill("first")
    expect(page.get_by_role("dialog")).to_have_count(0)
    button(page, "Review and save").click()
    confirm(page)
    page.wait_for_url("**/#/node/web1")

    new = page.get_by_role("navigation", name="Main").get_by_role("link", name="New node")
    new.click()
    bar, toast = (page.locator(it).bounding_box() for it in (".edit-bar", ".toast"))
    assert toast["y"] + toast["height"] <= bar["y"]
    box(page, "Name").fill("web2")
    page.once("dialog", lambda question: question.accept())
    new.click()
    expect(box(page, "Name")).to_have_value("")


def test_jobs(console, start_gateway, tmp_path):
    gateway = start_gateway()
    handler = (
        "def handle(entry):\n    print('\\x1b[1;31mred\\x1b[0m')\n    raise ValueError('no')\n"
    )
    files = {
        "queue.yaml": "when: class:a\nretries: 0\n",
        "10-try.py": "# kvclass: dry-run\n" + handler,
    }
    push(gateway, write_queue(tmp_path / "pool", files))
    gateway.post("/queue/pool/pause").ok()
    gateway.load({"node_id": "web1", "class": ["a"]})
    console.expect_status(409, "/confirm")
    page = console(gateway, "#/jobs")
    main, dialog = page.get_by_role("main"), page.get_by_role("dialog")
    expect(main).to_contain_text("1 waiting job")
    page.goto("#/jobs/1")
    expect(main).to_contain_text("Its queue is paused")
    page.goto("#/jobs")
    button(page, "Resume pool").click()
    gateway.load({"node_id": "web2", "class": ["a"]})
    expect(dialog).to_contain_text("2 waiting jobs")
    confirm(page, "Resume")
    expect(dialog).to_have_count(0)

    gateway.load({"node_id": "web3"})
    (job,) = gateway.post("/queue/pool/run", {"host": ["web3"], "check": True}).ok()["job"]
    gateway.put("/freeze", {}).ok()
    page.goto(f"#/jobs/{job}")
    expect(main).to_contain_text("The freeze holds this job")
    gateway.delete("/freeze").ok()
    with running_worker(gateway):
        expect(main).to_contain_text("A dry run is not retried")
    expect(main.get_by_label("Output of 10-try.py")).to_contain_text(re.compile(r"^red\b"))
    expect(button(page, "Retry")).to_have_count(0)


def test_only_the_gateways_own_routes_are_filed_under_it(console, gateway):
    others = console(gateway, "#/api").evaluate(
        """async () => {
            const { operationsOf } = await import("./pages/api/reference.js");
            return operationsOf(await (await fetch("/openapi.json")).json())
                .filter(({ section }) => section === "The gateway").map(({ route }) => route);
        }"""
    )
    assert set(others) == {"/healthz", "/readyz", "/metrics", "/openapi.json"}
