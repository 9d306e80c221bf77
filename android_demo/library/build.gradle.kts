plugins {
    id("com.android.library")
}

// Embed another model with -Pmodel=/absolute/path/to/file.tflite
val chosenModel = providers.gradleProperty("model")
val modelFile = rootProject.file(chosenModel.getOrElse("../runtime/models/tcmh-lite-int8.tflite"))
val modelAssets = layout.buildDirectory.dir("model-assets").get().asFile
// A copy of this module in another project has no default model, and takes the app's own asset.
require(modelFile.isFile || !chosenModel.isPresent) { "the model must be a file; got $modelFile" }

val copyModel = tasks.register<Copy>("copyModel") {
    from(modelFile)
    into(modelAssets)
    rename { "tcmh.tflite" }
}

android {
    namespace = "tcmh.android"
    compileSdk = 36
    defaultConfig {
        minSdk = 26
        consumerProguardFiles("proguard.txt")
    }
    enableKotlin = false
    sourceSets["main"].assets.directories.add(modelAssets.path)
}

tasks.named("preBuild") {
    dependsOn(copyModel)
}

dependencies {
    // The same Java API as TFLite 2.16.1, with native libraries aligned for 16 KB pages.
    implementation("com.google.ai.edge.litert:litert:1.4.0")
}
