import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: {
      // A test that is skipped, or the only one to run, hides a failure.
      "no-restricted-syntax": [
        "error",
        "MemberExpression[property.name=/^(skip|only|todo)$/]",
        "Property[key.name=/^(skip|only|todo)$/]",
      ],
    },
  },
];
