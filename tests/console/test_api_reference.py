"""The API reference."""

import json
import subprocess

from playwright.sync_api import expect

from tests.console.support import check_accessibility
from tests.support import require_program

OPEN_ALL = "all => all.forEach((details) => { details.open = true; })"


def test_every_route_is_shown_and_a_curl_line_runs(console, gateway, tmp_path):
    paths = gateway.get("/openapi.json").ok()["paths"]
    page = console(gateway, "#/api")
    main, routes = page.get_by_role("main"), page.locator(".api-operation")
    expect(routes).to_have_count(sum(map(len, paths.values())))

    main.get_by_label("Filter routes").fill("PUT /node/ if-match")
    put = page.locator("#put_node_by_node")
    put.locator("> summary").click()
    expect(routes.filter(has_text="/history")).to_have_count(0)
    expect(put.get_by_role("row", name="max_affected query integer")).to_be_visible()
    expect(put).to_contain_text("It needs the scope node:{node}")
    page.reload()
    expect(put).to_contain_text("class_parameter object | null")
    check_accessibility(page)

    require_program("curl")
    (tmp_path / "body.json").write_text('{"class": ["ntp"]}')
    line = put.locator("pre").text_content()
    output = subprocess.check_output(["sh", "-c", line], cwd=tmp_path, env={"PATH": "/usr/bin"})
    assert json.loads(output)["affected"] == 1
    assert gateway.get("/node/web1").status == 404

    main.get_by_label("Filter routes").fill("")
    routes.evaluate_all(OPEN_ALL)
    expect(page.locator(".api-details")).to_have_count(routes.count())
    expect(page.locator("#post_batch")).to_contain_text("the whole batch is refused with a 412")
