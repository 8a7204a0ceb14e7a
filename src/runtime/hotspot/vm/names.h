/* The VM's spelling of classes and signatures, turned into Java's. */
#pragma once

/*
 * "java/util/Map$Entry" as "java.util.Map$Entry", and "[[I" as "int[][]". A hidden class loses the
 * address in its name, which differs in every run.
 */
char *hotspot_class_name(const char *internal);

/* "(I[Ljava/lang/String;)V" as "(int, java.lang.String[])". */
char *hotspot_parameters(const char *signature);

/* Where a class's source file lies in a tree of sources: "java/util/Map.java". */
char *hotspot_source_path(const char *internal_class, const char *file);
