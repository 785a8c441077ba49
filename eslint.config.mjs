import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  ...typescript.configs.recommendedTypeChecked.map((config) => ({
    ...config,
    files: ["console/src/**/*.{ts,tsx}"],
  })),
  {
    files: ["console/src/**/*.{ts,tsx}"],
    languageOptions: { parserOptions: { projectService: true } },
  },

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
