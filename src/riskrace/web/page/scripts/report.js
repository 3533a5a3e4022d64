// The report draws the one snapshot that it carries.

const carried = JSON.parse(byId("data").textContent);

for (const part of document.querySelectorAll("[data-live]")) part.remove();
byId("chart-span").querySelector("[value=whole]").checked = true;
fill("connection", `Report at ${counted(carried.status.examples, "example")}`);
draw(carried);
