// Puts the page together. A section that has nothing to show returns null.

const SECTIONS = {
  Verdict: verdictSection,
  Comparison: comparisonSection,
  Latency: distributionsSection,
  "Under load": loadSection,
  "Over time": timeSection,
  "All figures": tablesSection,
  Examples: examplesSection,
  "Machine and settings": settingsSection,
  Terms: () => document.getElementById("definitions").content,
};

function addSection(title, content) {
  const section = element("section", element("h2", title), content);
  section.id = title.toLowerCase().replaceAll(" ", "-");
  const link = element("a", title);
  link.href = `#${section.id}`;
  document.querySelector("nav").append(link);
  document.querySelector("main").append(section);
}

function nameSubject() {
  const models = unique(runs.map((run) => run.target.model).filter(Boolean)).join(", ");
  const days = unique(runs.map((run) => run.started.split("T")[0])).join(", ");
  const subject = visible([models, days].filter(Boolean).join(" · "));
  document.getElementById("subject").textContent = subject;
  document.title = `takt bench: ${subject}`;
}

// Paper cannot be unfolded.
function unfoldForPrinting() {
  const closed = [...document.querySelectorAll("details:not([open])")];
  for (const details of closed) details.open = true;
  const refold = () => closed.forEach((details) => details.removeAttribute("open"));
  addEventListener("afterprint", refold, { once: true });
}

nameSubject();
for (const [title, build] of Object.entries(SECTIONS)) {
  const content = build();
  if (content) addSection(title, content);
}
addEventListener("beforeprint", unfoldForPrinting);
