// The search keeps the rules that have every name and symbol of the query, each as a whole.
const TOKEN = /"(?:[^"\\]|\\.)*"|<->|->|<=|\[\]|[~<]|(?:(?!->)[^\s,:{}()[\]"~<])+/g;
const OPTIONS = /( skip nulls| except [\d.]+(%| rows?))+$/;

function unquoted(token) {
  try {
    return token.startsWith('"') ? JSON.parse(token) : token;
  } catch {
    return token;
  }
}

function tokens(text) {
  return (text.match(TOKEN) ?? []).map((token) => unquoted(token).toLowerCase());
}

// A name that rules put in quotes, such as "unit price", may be typed without them.
function wanted(query, quotedNames) {
  let rest = ` ${query.trim().replace(OPTIONS, "").toLowerCase()} `;
  const names = [];
  for (const name of quotedNames) {
    const outside = rest.split(/("(?:[^"\\]|\\.)*")/);
    const place = outside.findIndex((part, index) => index % 2 === 0 && part.includes(` ${name} `));
    if (place >= 0) {
      outside[place] = outside[place].replace(` ${name} `, " ");
      rest = outside.join("");
      names.push(name);
    }
  }
  return [...names, ...tokens(rest)];
}

function verdict(matching, listed, unlisted) {
  const [some, all, unseen] = [matching, listed, unlisted].map((count) => count.toLocaleString("en"));
  return (
    `${some} of the ${all} ${listed === 1 ? "rule" : "rules"} listed here ${matching === 1 ? "matches" : "match"}.` +
    (unlisted ? ` The ${unseen} left out cannot be searched here, so more may match.` : "") +
    (matching ? "" : " Names must be typed in full.")
  );
}

function start(search, list, matches) {
  const rules = Array.from(list.children, (item) => [item, new Set(tokens(item.querySelector("code").textContent))]);
  const quotedNames = [...new Set(rules.flatMap(([, has]) => [...has]))]
    .filter((token) => token.trim() && tokens(token)[0] !== token)
    .sort((one, other) => other.length - one.length);

  function filter() {
    const words = wanted(search.value, quotedNames);
    const matching = rules.filter(([, has]) => words.every((word) => has.has(word)));
    list.replaceChildren(...matching.map(([item]) => item));
    matches.value = words.length ? verdict(matching.length, rules.length, Number(list.dataset.unlisted)) : "";
  }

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

const parts = ["search", "rules", "matches"].map((id) => document.getElementById(id));
if (parts.every(Boolean)) start(...parts);
