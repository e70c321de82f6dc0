"""What all pages share: signing in, routing, exact values and the save flow."""

from playwright.sync_api import expect

from tests.console.support import check_accessibility, create_token, load_fleet

VALUES = (
    '{"b":9007199254740993,"2":1.0,"1":1e-07,"__proto__":{"9":[],"0":null},'
    '"text":"1","lines":"a\\r\\nb","blank":"","gap":"\u2028","tag":"<b>x</b>"}'
)

# The smallest page that edits a node, made of the shell's parts alone.
MOUNT_EDITOR = """async (id) => {
  const ui = await import("/ui/shell.js");
  const { html, json } = ui;
  const path = ui.path`/node/${id}`;
  const { data, etag } = await ui.api.read(path, { view: "declared" });
  function Editor() {
    const [attribute, set] = ui.useState(data.attribute);
    const [note, setNote] = ui.useState("");
    ui.useGuard(!json.same(attribute, data.attribute));
    const body = { ...data, attribute };
    const save = () => ui.save({ title: `Edit ${id}`, method: "PUT", path, body, ifMatch: etag })
      .catch((error) => setNote(error.code));
    return html`<${ui.Card} title="Editor"><div class="stack tight">
      ${json.entries(attribute).map(([key, value]) => html`<div class="grid">
        <div>${!(value instanceof json.Unfinished) && html`<${ui.Value} value=${value} />`}</div>
        <${ui.ValueInput} label=${key} value=${value}
          onChange=${(next) => set(json.withKey(attribute, key, next))} /></div>`)}
      <${ui.Combobox} label="Note" value=${note} onInput=${setNote} options=${["ams", "fra"]} />
      <div class="row"><${ui.Button} onClick=${save}>Review<//>at ${ui.useRevision(0)}</div>
    </div><//>`;
  }
  const page = document.querySelector(".page");
  ui.render(html`<${Editor} />`, page.appendChild(document.createElement("div")));
}"""


def open_editor(console, gateway, **options):
    gateway.put("/node/web", raw=f'{{"kind":"group","attribute":{VALUES}}}'.encode()).ok()
    gateway.put("/node/web1", {"parent": "web"}).ok()
    page = console(gateway, "#/nowhere", **options)
    expect(page.get_by_role("heading", name="Page not found")).to_be_visible()
    page.evaluate(MOUNT_EDITOR, "web")
    return page


def test_a_save_is_exact_and_held_to_its_preview(console, start_gateway):
    gateway = start_gateway()
    page = open_editor(console, gateway)
    before = gateway.get("/node/web", view="declared").text
    rewrite = "async (t) => { const { json } = await import('/ui/shell.js'); "
    assert page.evaluate(rewrite + "return json.stringify(json.parse(t)); }", VALUES) == VALUES
    shown = page.locator("code.value").all_text_contents()
    assert {'"1"', "1.0", "9007199254740993", '""', '"\\u2028"', '"<b>x</b>"'} <= set(shown)

    note = page.get_by_role("combobox", name="Note")
    note.press_sequentially("f")
    check_accessibility(page)
    note.press("ArrowDown")
    note.press("Enter")
    expect(note).to_have_value("fra")

    review, dialog = page.get_by_role("button", name="Review"), page.get_by_role("dialog")
    page.get_by_label("Type of blank").select_option("number")
    review.click()
    expect(dialog).to_contain_text("A value is unfinished")
    page.keyboard.press("Escape")
    expect(review).to_be_focused()
    page.get_by_role("textbox", name="blank").fill("2.0")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda question: question.dismiss())
        page.get_by_role("link", name="Classes").click()
    assert "lose what you typed" in asked.value.message
    expect(page).to_have_url(f"{gateway.url}/ui/#/nowhere")

    review.click()
    expect(dialog).to_contain_text("1 host will change")
    check_accessibility(page)
    revision = gateway.put("/node/web2", {"parent": "web"}).ok()["revision"]
    expect(page.get_by_role("main")).to_contain_text(f"at {revision}")
    console.expect_status(409, "/node/web")
    page.keyboard.type("why & how\n")
    expect(dialog).to_contain_text("2 hosts will change")
    dialog.get_by_role("button", name="Save").click()
    expect(page.get_by_text(f"Saved as revision {revision + 1}.")).to_be_visible()
    assert gateway.get("/node/web", view="declared").text == before.replace('""', "2.0")
    assert gateway.get(f"/history/{revision + 1}").ok()["comment"] == "why & how"

    console.expect_status(412, "/node/web")
    review.click()
    expect(note).to_have_value("precondition-failed")
    expect(dialog).to_have_count(0)


def test_a_lapsed_sign_in_keeps_the_typing(console, start_gateway):
    gateway = start_gateway()
    create_token(gateway, "ops", "admin")
    page = open_editor(console, gateway, token=create_token(gateway, "brief", "admin"))
    page.get_by_role("textbox", name="blank").fill("typed")
    page.get_by_role("button", name="Review").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 host will change")
    page.get_by_label("Comment").fill("kept")
    console.expect_status(401)
    admin = gateway.post("/token/brief/rotate").ok()["token"]
    page.keyboard.press("Enter")
    again = page.get_by_role("dialog", name="Sign in to continue")
    again.get_by_label("Token").fill(admin)
    again.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text("Saved as revision")).to_be_visible()
    assert gateway.get("/history").ok()[0]["comment"] == "kept"
    assert gateway.get("/node/web1").ok()["attribute"]["blank"] == "typed"


def test_a_class_token_signs_in_and_sees_only_its_part(console, start_gateway):
    gateway = start_gateway()
    load_fleet(gateway, 5)
    create_token(gateway, "ops", "admin")
    secret = create_token(gateway, "billing", "class:app::*")
    gateway.put("/freeze", comment="audit week").ok()
    page = console(gateway, color_scheme="dark")
    console.expect_status(401, "/session")
    page.get_by_label("Token").fill("mistyped")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("unknown, revoked or expired")
    check_accessibility(page)
    page.get_by_label("Token").fill(secret)
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{gateway.url}/ui/#/classes")
    links = page.get_by_role("navigation", name="Main").get_by_role("link")
    expect(links).to_have_text(["Classes", "Changes", "API"])
    expect(page.get_by_text("audit week")).to_be_visible()

    page.goto("#/tokens")
    expect(page).to_have_title("Not allowed · kvclass")
    expect(page.get_by_role("main")).to_be_focused()
    check_accessibility(page)
    page.get_by_role("button", name="Light theme").click()
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "light")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to kvclass")).to_be_visible()


def test_a_late_filter_does_not_undo_a_click_on_a_link(console, gateway):
    page = console(gateway, "#/nowhere")
    page.evaluate("""async () => {
      const { setQuery } = await import("/ui/shell.js");
      location.hash = "#/history";
      setQuery({ find: "late" });
    }""")
    assert page.evaluate("location.hash") == "#/history"
