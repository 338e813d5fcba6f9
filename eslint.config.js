import js from "@eslint/js";

export default [{ ignores: ["build/"] }, js.configs.recommended, { rules: { eqeqeq: "error", "prefer-const": "error" } }];
