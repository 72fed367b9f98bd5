"""Why one of scikit-learn's tests fails here. `docs/differences.md` describes each departure."""

import re

WORDING = "Only the wording of a message"
UNEXPLAINED = "Unexplained"
PRIVATE = "It uses a private attribute, class or function"
DEPRECATED = "It expects a deprecation warning"
ACCEPTED = "It expects an error or a warning, for something that works here"
CALLBACKS = "Fit callbacks, which we lack"
SOLVER = "A solver's iteration count, rounding, random draws or ties"
FIXED = "A fault that we fix, or input that we refuse as unsound"
OTHER = "Another listed difference"

_BY_ERROR = {
    r"set_callbacks": CALLBACKS,
    r"categories, and the limit is 255": OTHER,
    r"has no attribute '(_|loss_functions)": PRIVATE,
    r"DID NOT WARN.*FutureWarning": DEPRECATED,
    r"mean score is NaN|Negative values in sample_weight|all numbers or all text": FIXED,
}
_BY_NAME = {
    WORDING: """prf_warnings recall_warnings precision_warnings fscore_warnings no_refit
        zero_division_warning scorer_exception_handling with_non_finite_score verbose_3 verbose_sgd
        learning_curve_verbose implicit_bytes_pos_label d2_log_loss_score_raises html_repr""",
    PRIVATE: """no_average_attr validation_mask_correctly custom_loss criterion_object test_pickle
        build_pruned_tree cv_multinomial_score algorithm_agnosticity backend_respected
        does_not_set_precompute tweak_params""",
    SOLVER: """zero_max_iter fallback_to_lbfgs test_n_iter dual_random_state forest_classifier_oob
        multi_thread_multi_class lasso_dual_gap test_warm_start multitask_enet_cv multitask_lasso_cv
        pinball_loss_relation cv_sample_weight_equivalence neighbors_duplicates graphviz_toy
        names_array_support test_export_text plot_tree min_weight_fraction_leaf
        predict_proba_multilabel lbfgs_solver_error""",
    FIXED: """confusion_matrix_dtype class_weight_errors near_constant_features diverging_loss
        almost_constant_feature ovr_tie_breaking brute_backend sample_weights_infinite
        folds_with_classes_missing sample_weight_invalid svr_errors""",
    OTHER: """unknown_categories_nan inplace_data_preprocessing copy_X_False scaler_dtype
        dtype_match unsupervised_inputs scorer_sample_weight scorer_memmap_input multilabel_ovr
        curve_toydata scorer_calls_method_once no_sparse_with_categorical test_tags cv_mock_scorer
        categorical_missing_and_unknown params_without_enabling random_splitter_categorical""",
}


def reason_for(test, report):
    errors = " ".join(re.findall(r"(?m)^E .*", report))
    for pattern, reason in _BY_ERROR.items():
        if re.search(pattern, errors):
            return reason
    for reason, names in _BY_NAME.items():
        if any(name in test.partition("::")[2] for name in names.split()):
            return reason
    return ACCEPTED if "DID NOT" in errors else UNEXPLAINED
