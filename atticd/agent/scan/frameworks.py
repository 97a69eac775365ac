"""The dependencies worth naming, by ecosystem, the most telling first. A key that ends in `*` is a prefix."""

# fmt: off
NODE = {
    "next": "Next.js", "nuxt": "Nuxt", "@sveltejs/kit": "SvelteKit", "@remix-run/*": "Remix",
    "astro": "Astro", "gatsby": "Gatsby", "expo": "Expo", "react-native": "React Native",
    "electron": "Electron", "@angular/core": "Angular", "react": "React", "vue": "Vue", "svelte": "Svelte",
    "solid-js": "Solid", "@nestjs/core": "NestJS", "express": "Express", "fastify": "Fastify", "hono": "Hono",
    "koa": "Koa", "@trpc/server": "tRPC", "graphql": "GraphQL", "prisma": "Prisma",
    "@prisma/client": "Prisma", "drizzle-orm": "Drizzle", "typeorm": "TypeORM", "mongoose": "Mongoose",
    "tailwindcss": "Tailwind CSS", "vite": "Vite", "webpack": "webpack", "vitest": "Vitest", "jest": "Jest",
    "mocha": "Mocha", "@playwright/test": "Playwright", "cypress": "Cypress",
}
PYTHON = {
    "django": "Django", "fastapi": "FastAPI", "flask": "Flask", "litestar": "Litestar",
    "starlette": "Starlette", "aiohttp": "aiohttp", "streamlit": "Streamlit", "sqlalchemy": "SQLAlchemy",
    "celery": "Celery", "pydantic": "Pydantic", "torch": "PyTorch", "tensorflow": "TensorFlow", "jax": "JAX",
    "transformers": "Transformers", "scikit-learn": "scikit-learn", "pandas": "pandas", "polars": "Polars",
    "langchain*": "LangChain", "apache-airflow": "Airflow", "typer": "Typer", "click": "Click",
    "pytest*": "pytest",
}
RUST = {
    "axum": "Axum", "actix-web": "Actix Web", "rocket": "Rocket", "tauri": "Tauri", "bevy": "Bevy",
    "leptos": "Leptos", "tonic": "tonic", "tokio": "Tokio", "sqlx": "SQLx", "diesel": "Diesel",
    "clap": "clap", "pyo3": "PyO3",
}
GO = {
    "github.com/gin-gonic/gin": "Gin", "github.com/labstack/echo*": "Echo",
    "github.com/gofiber/fiber*": "Fiber", "github.com/go-chi/chi*": "chi", "google.golang.org/grpc": "gRPC",
    "gorm.io/gorm": "GORM", "github.com/spf13/cobra": "Cobra", "k8s.io/client-go": "Kubernetes client",
    "github.com/stretchr/testify": "Testify",
}
JVM = {
    "org.springframework.boot*": "Spring Boot", "io.quarkus*": "Quarkus", "io.micronaut*": "Micronaut",
    "io.ktor*": "Ktor", "com.android.*": "Android", "libs.plugins.android*": "Android",
    "org.hibernate*": "Hibernate", "org.apache.spark": "Spark", "junit*": "JUnit", "org.junit*": "JUnit",
}
DOTNET = {
    "microsoft.net.sdk.web": "ASP.NET Core", "microsoft.net.sdk.blazorwebassembly": "Blazor",
    "usemaui": "MAUI", "microsoft.entityframeworkcore*": "Entity Framework", "xunit*": "xUnit",
    "nunit": "NUnit", "mstest*": "MSTest",
}
RUBY = {
    "rails": "Rails", "sinatra": "Sinatra", "hanami": "Hanami", "jekyll": "Jekyll", "sidekiq": "Sidekiq",
    "rspec*": "RSpec", "minitest": "Minitest",
}
PHP = {
    "laravel/framework": "Laravel", "symfony/framework-bundle": "Symfony", "drupal/core*": "Drupal",
    "slim/slim": "Slim", "pestphp/pest": "Pest", "phpunit/phpunit": "PHPUnit",
}
ELIXIR = {"phoenix": "Phoenix", "phoenix_live_view": "LiveView", "ecto*": "Ecto"}
SWIFT = {"//github.com/vapor/vapor*": "Vapor"}
NATIVE = {"qt5": "Qt", "qt6": "Qt", "boost": "Boost", "gtest": "GoogleTest", "catch2": "Catch2"}
# fmt: on
