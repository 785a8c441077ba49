const response = await fetch("/orders");
globalThis.document.getElementById("orders").textContent = `${await response.text()} orders`;
