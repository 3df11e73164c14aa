// The search keeps the rules in which each word of the query begins a word of some name.
// If the query has an arrow or another sign of order, its words must be on the same sides of it.
const TOKEN = /"(?:[^"\\]|\\.)*"|<->|->|[<>]=|\[\]|[~<>}]|(?:(?!->)[^\s,:{}()[\]"~<>])+/g;
const OPTIONS = /( skip nulls| except [\d.]+(%| rows?)| warn)+$/;
const UNFINISHED = /\s(-|<-)$/;
// For each sign, those that say as much: with the sides as they are, and with the sides swapped.
const SIGNS = new Map([
  ["->", [["->", "<->"], ["<->"]]],
  ["<->", [["<->"], ["<->"]]],
  ["~", [["~", "->", "<->"], ["~", "->", "<->"]]],
  ["<=", [["<=", "<"], [">=", ">"]]],
  ["<", [["<", "<="], [">", ">="]]],
  [">=", [[">=", ">"], ["<=", "<"]]],
  [">", [[">", ">="], ["<", "<="]]],
]);

function unquoted(token) {
  try {
    return token.startsWith('"') ? JSON.parse(token) : token;
  } catch {
    return token;
  }
}

function parsed(text) {
  const tokens = text.trim().replace(OPTIONS, "").match(TOKEN) ?? [];
  const words = (some) => some.filter((one) => one !== "}").map((one) => unquoted(one).toLowerCase());
  const start = tokens.indexOf("}") + 1;
  const at = tokens.findIndex((token) => SIGNS.has(token));
  return {
    all: words(tokens),
    sign: tokens[at],
    context: words(tokens.slice(0, start)),
    left: words(tokens.slice(start, at)),
    right: words(tokens.slice(at + 1)),
  };
}

function begins(name, word) {
  for (let at = name.indexOf(word); at >= 0; at = name.indexOf(word, at + 1)) {
    if (at === 0 || /[^\p{L}\p{N}]/u.test(name[at - 1])) return true;
  }
  return false;
}

function has(names, words) {
  return words.every((word) => names.some((name) => begins(name, word)));
}

// Turning both sides round says the same, so only whether they run opposite ways counts.
const isOpposite = (rule) => rule.left.includes("desc") !== rule.right.includes("desc");
const names = (side) => side.filter((word) => word !== "desc" && word !== "asc");

function matches(query, rule) {
  if (!query.sign) return has(rule.all, query.all) && has(rule.context, query.context);
  if (!has(rule.context, query.context)) return false;
  if (isOpposite(query) ? !isOpposite(rule) : isOpposite(rule) && query.right.includes("asc")) return false;
  const [left, right] = [names(query.left), names(query.right)];
  const [straight, swapped] = SIGNS.get(query.sign);
  return (
    (straight.includes(rule.sign) && has(rule.left, left) && has(rule.right, right)) ||
    (swapped.includes(rule.sign) && has(rule.right, left) && has(rule.left, right))
  );
}

function verdict(matching, listed, isCut) {
  const [some, all] = [matching, listed].map((count) => count.toLocaleString("en"));
  return (
    `${some} of the ${all} ${listed === 1 ? "rule" : "rules"} listed here ${matching === 1 ? "matches" : "match"}.` +
    (isCut ? " More were found than are listed, so others may match too." : "")
  );
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

function start(search, list, output, found) {
  const rules = Array.from(list.children, (item) => [item, parsed(item.querySelector("code").textContent)]);

  function filter() {
    const query = parsed(search.value.trim().replace(UNFINISHED, ""));
    const matching = rules.filter(([, rule]) => matches(query, rule));
    list.replaceChildren(...matching.map(([item]) => item));
    output.value = query.all.length ? verdict(matching.length, rules.length, "cut" in list.dataset) : "";
    found.open = query.all.length > 0;
  }

  list.addEventListener("click", ({ target }) => target.matches("button") && copy(target));
  // Browsers refill a field after Back without an event, so the page keeps the query itself.
  search.addEventListener("input", () => {
    filter();
    history.replaceState({ query: search.value }, "");
  });
  addEventListener("pageshow", () => {
    search.value = history.state?.query ?? search.value;
    filter();
  });
}

const parts = ["search", "rules", "matches", "found"].map((id) => document.getElementById(id));
if (parts.every(Boolean)) start(...parts);
