//! `explain` as DOT and HTML.

use serde_json::Value;

use crate::{LOOPS, command, finish, vplan};

const HOSTILE: &str = r#"</script><b>"x\N&lt;"#;

/// The loops with a function and a value whose names are markup.
fn picture(format: &str) -> String {
    let quoted = format!("\"{}\"", HOSTILE.replace('\\', "\\5C").replace('"', "\\22"));
    let hostile = LOOPS.replace("@scale", &format!("@{quoted}")).replace("%product", &format!("%{quoted}"));
    vplan(&format!("explain - --format {format}"), hostile).succeeded().stdout
}

#[test]
fn the_page_is_self_contained_and_the_same_each_time() {
    let page = picture("html");
    assert!(["<script", "<b>", " src=", "://", "@import"].iter().all(|markup| !page.contains(markup)), "{page}");
    assert!(page.contains("&lt;/script&gt;&lt;b&gt;&quot;x"));
    assert_eq!(page, picture("html"));
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_draws_names_as_text() {
    let drawn = finish(command("dot", picture("dot")).arg("-Tjson")).succeeded();
    let drawing: Value = serde_json::from_str(&drawn.stdout).unwrap();
    let labels = drawing["objects"].as_array().unwrap().iter().filter_map(|object| object["_ldraw_"].as_array());
    let texts: Vec<_> = labels.flatten().filter_map(|step| step["text"].as_str()).collect();
    assert!(texts.contains(&format!("loop %body of `{HOSTILE}`").as_str()), "{texts:#?}");
    assert!(
        texts.iter().any(|text| text.starts_with("Stays scalar")) && drawing["edges"].as_array().unwrap().len() > 5
    );
}

/// Reads the page that is framed beside it, and leaves what it found in its own body.
const INSPECTOR: &str = r#"<iframe src="page.html" width="1400" height="900"></iframe><script>onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  all("details").forEach(details => details.open = true);
  const box = element => element.getBoundingClientRect();
  const recipes = all(".graph g:not(.region) rect").map(box);
  const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const spills = text => box(text).right > box(text.parentNode.querySelector("rect")).right;
  const widths = all(".chart")[0].querySelectorAll(".bar");
  document.body.textContent = JSON.stringify({
    headings: all("h2").map(heading => heading.textContent),
    verdicts: all(".verdict").map(verdict => verdict.textContent.split(":")[0]),
    injected: all("b, script").length,
    regions: all(".graph .region").length, recipes: recipes.length, edges: all(".edge").length,
    overlapping: recipes.filter(a => recipes.some(b => overlap(a, b))).length,
    spilling: all(".graph text").filter(spills).map(text => text.textContent),
    charts: all(".chart").length,
    chosen_is_shorter: box(all(".chart .stands-out .bar")[0]).width < box(widths[0]).width,
    marked: all(".pass pre ins").length,
  });
};</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn chromium_shows_the_page() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("page.html"), picture("html")).unwrap();
    std::fs::write(folder.path().join("inspector.html"), INSPECTOR).unwrap();
    let mut chromium = command("chromium", "");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    chromium.args(["--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"]);
    // Its sandbox refuses to start as root.
    chromium.args((finish(command("id", "").arg("-u")).stdout == "0\n").then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let dom = finish(chromium.arg(folder.path().join("inspector.html"))).succeeded().stdout;

    let body = dom.split_once("<body>").and_then(|(_, rest)| rest.split_once("</body>")).unwrap().0;
    let found: Value =
        serde_json::from_str(&body.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")).unwrap();
    assert_eq!(found["headings"][0], format!("loop %body of `{HOSTILE}`"));
    assert_eq!(found["verdicts"], serde_json::json!(["Vectorized", "Stays scalar"]));
    assert!(
        found["injected"] == 0 && found["overlapping"] == 0 && found["spilling"] == serde_json::json!([]),
        "{found:#}"
    );
    assert!(found["charts"] == 2 && found["chosen_is_shorter"] == true, "{found:#}");
    assert!(["regions", "recipes", "edges", "marked"].iter().all(|key| found[key].as_u64() > Some(1)), "{found:#}");
}
